"""From a request to a checked plan: two planners name goals, and one compiler makes the steps."""
