"""Each suite is a module with a one-line docstring and cases(site), which yields its cases."""

from suites import features, interfaces, jobs, peers, scale, shapes, targets

SUITES = {
    "peers": peers,
    "targets": targets,
    "features": features,
    "jobs": jobs,
    "interfaces": interfaces,
    "shapes": shapes,
    "scale": scale,
}
