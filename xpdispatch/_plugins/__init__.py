"""Finding plugins, checking them, and switching their overrides on."""
