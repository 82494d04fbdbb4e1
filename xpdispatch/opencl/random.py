"""Random OpenCL arrays. Importing the parent package fills this module."""
