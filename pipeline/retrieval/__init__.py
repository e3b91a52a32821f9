"""Query plans, rankers, the access filter, snippets and context packing."""
