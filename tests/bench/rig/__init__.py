"""What the suites are made of, and what runs and reports them."""
