"""The memory behind arrays: storages, their writes, and the ways in which views reach them."""
