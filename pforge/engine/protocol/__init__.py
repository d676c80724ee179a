"""The server that answers the host, and the types of its requests and replies."""
