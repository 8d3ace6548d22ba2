"""Times every command, pattern, algorithm, format, sink, Python call and API path, to find the slow corners.

    python -m benchmarks.corners --input sales.csv
    python -m benchmarks.corners --on journey apriori /api/compare

Each corner is run once on each input, and set beside plain `mine` on that input. A command's time includes its start.
A Python call's does not, and an API path's is that of the first request after a tick, before anything is cached.
"""
