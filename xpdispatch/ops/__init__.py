"""Every op and dtype, declared once and with no knowledge of any backend."""
