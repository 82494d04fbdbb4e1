"""Special functions of OpenCL arrays. Importing the parent package fills this module."""
