"""Runs the Array API tests that scikit-learn, SciPy and array-api-extra ship, on OpenCL arrays."""
