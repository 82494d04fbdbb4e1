"""The ops of the sub-namespaces. Each module gives its ops their prefix."""
