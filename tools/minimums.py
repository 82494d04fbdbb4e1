"""Print pip constraints that hold each dependency of xpdispatch[opencl] to its stated minimum."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for requirement in [*project["dependencies"], *project["optional-dependencies"]["opencl"]]:
        name, minimum = requirement.split(">=")
        print(f"{name}=={minimum}")
