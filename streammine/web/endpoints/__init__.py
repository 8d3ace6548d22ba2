"""The paths under /api. `routes` lists them, each with its parameters and the function that answers it."""
