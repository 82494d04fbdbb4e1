"""The backend that `grad` and `vmap` run a function on: its arrays wrap another backend's."""
