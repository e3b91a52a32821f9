"""Clients for embedding and chat endpoints, and the vector cache."""
