"""Each way in which a plugin can be wrong is reported by name, and harms no other."""

import inspect
import json
import re

import pytest

from xpdispatch._plugins.discovery import load_backend
from xpdispatch._plugins.validation import check_backend, check_signature


def hook(arguments):
    return f"@hookimpl\ndef xpdispatch_plugin(): return Plugin({arguments})\n"


def backend(name, implementations="own", own_name=None):
    return f"""
class Mine(NumPyBackend):
    name = {own_name or name!r}
    def implementations(self):
        own = super().implementations()
        return {implementations}
""" + hook(f"{name!r}, interface=1, backend=Mine")


def overrides(name, functions):
    return hook(f"{name!r}, interface=1, overrides={{'numpy': {functions}}}")


BACKENDS = {
    "crashes": ("raise RuntimeError('no luck')", "RuntimeError: no luck"),
    "exits": ("raise SystemExit(3)", "SystemExit: 3"),
    "silent": ("", "gave None, not a Plugin"),
    "misspelt": ("@hookimpl\ndef xpdispatch_plugni(): pass", "unknown hook 'xpdispatch_plugni'"),
    "confused": ("@hookimpl\ndef xpdispatch_plugin(): return 'me'", "gave 'me', not a Plugin"),
    "unversioned": (hook("'unversioned'"), "'interface'"),
    "newer": (
        hook("'newer', interface=99, novelty=1") + "@hookimpl\ndef xpdispatch_novelty(): pass",
        "targets plugin interface 99, but this xpdispatch has 2. Upgrade",
    ),
    "impostor": (hook("'numpy', interface=1"), "the name 'numpy' is taken"),
    "a_rival": (hook("'good', interface=1"), "the name 'good' is taken"),
    "disguised": (backend("disguised", own_name="numpy"), "has the name 'numpy'"),
    "greedy": (
        hook("'greedy', interface=1, backend=dict, array_types=('numpy:ndarray',)"),
        "numpy:ndarray belongs to the plugin 'numpy'",
    ),
    "unloadable": (hook("'unloadable', interface=1, backend='absent:B'"), "module named 'absent'"),
    "baseless": (hook("'baseless', interface=1, backend=dict"), "not a Backend"),
    "inventive": (backend("inventive", "own | {'sqaure': abs}"), "unknown ops: sqaure.*square"),
    "narrow": (backend("narrow", "own | {'sum': lambda x: x}"), r"sum has the signature \(x\)"),
    "lacking": (
        backend("lacking", "{n: f for n, f in own.items() if n not in ('exp', 'take')}"),
        "lacks the primitives exp, take",
    ),
}
OVERRIDES = {
    "unknown": (overrides("unknown", "{'fft.dct': abs}"), "unknown ops: fft.dct"),
    "unary": (overrides("unary", "{'hypot': lambda x: x}"), r"hypot has the signature \(x\)"),
    "missing": (overrides("missing", "{'hypot': 'absent:f'}"), "module named 'absent'"),
    "unmarked": (overrides("unmarked", "{'math:sin': abs}"), "math:sin, which is not marked"),
    "eager": ("import xpdispatch.opencl\n" + overrides("eager", "{}"), "must not ask for a namesp"),
    "flat": (hook("'flat', interface=1, overrides={'hypot': abs}"), "maps a backend's name"),
}


@pytest.fixture
def installed(write_plugins):
    without_fft = "{n: f for n, f in own.items() if not n.startswith(('fft.', 'linalg.'))}"
    sources = {name: source for name, (source, _) in (BACKENDS | OVERRIDES).items()}
    write_plugins(**sources, good=backend("good", without_fft))


def test_asking_for_one_names_it_and_the_rest_work(installed, run_python):
    program = f"""
        import json, numpy, xpdispatch

        def refusal(ask):
            try:
                ask()
            except (ValueError, ImportError) as error:
                return str(error)

        said = {{}}
        for name in {list(BACKENDS)}:
            said[name] = refusal(lambda: xpdispatch.get_namespace(backend=name))
            assert name in refusal(lambda: xpdispatch.to_device(numpy.ones(1), name))
        for name in {list(OVERRIDES)}:
            said[name] = refusal(xpdispatch.use_plugin(name).__enter__)
        print(json.dumps(said))

        assert xpdispatch.get_namespace(numpy.ones(1)) is xpdispatch.numpy
        for name in ("numpy", "opencl", "good"):
            xp = xpdispatch.get_namespace(backend=name)
            assert xp.hypot(xp.asarray(3.0), 4.0) == 5
    """
    said = json.loads(run_python(program).stdout)
    for name, (_, problem) in (BACKENDS | OVERRIDES).items():
        assert re.search(f"the plugin {name!r} .*{problem}", said[name]), said[name]


def test_doctor_reports_each_under_its_name(installed, run_python):
    report = run_python(["-m", "xpdispatch", "doctor"], status=1).stdout
    sections = dict(part.partition("\n")[::2] for part in report.split("\n\n"))
    for name, (_, problem) in (BACKENDS | OVERRIDES).items():
        assert re.search(f"PROBLEM: .*{problem}", sections[name]), sections[name]
    assert not any("PROBLEM" in sections[name] for name in ("numpy", "opencl", "good"))


def test_the_variable_is_held_to_plugins_that_work_together(write_plugins, run_python):
    write_plugins(
        one=overrides("one", "{'hypot': max}"),
        two=overrides("two", "{'hypot': min}"),
        crashes=BACKENDS["crashes"][0],
    )
    for value, problem in {
        "one,two": "the plugins 'one' and 'two' both override hypot on numpy",
        "one,crashes": "the plugin 'crashes' is installed but broken",
        "three": "there is no plugin 'three'",
    }.items():
        program = "import xpdispatch.numpy as xp; xp.hypot(1.0, 2.0)"
        said = run_python(program, status=1, XPDISPATCH_PLUGINS=value).stderr
        assert f"XPDISPATCH_PLUGINS: {problem}" in said
    doctor = run_python(["-m", "xpdispatch", "doctor"], status=1, XPDISPATCH_PLUGINS="one,two")
    assert "PROBLEM: XPDISPATCH_PLUGINS: the plugins 'one' and 'two'" in doctor.stdout


def test_an_eager_module_is_told_so_when_it_is_imported_first(write_plugins, run_python):
    write_plugins(eager=OVERRIDES["eager"][0])
    program = "import plugin_eager, xpdispatch; xpdispatch.use_plugin('eager').__enter__()"
    assert "must not ask for a namespace" in run_python(program, status=1).stderr


@pytest.mark.parametrize("name", ["numpy", "opencl"])
def test_the_built_in_backends_pass_the_same_check(name):
    assert check_backend(name, load_backend(name)) is None


@pytest.mark.parametrize(
    ("function", "fits"),
    [
        (lambda a, /, shift, *, axis=None: 0, True),
        (lambda a, shift, axis=None, more=1: 0, True),
        (lambda *args, **kwargs: 0, True),
        (lambda x, by, axis=None: 0, False),
        (lambda x, shift, /, axis=None: 0, False),
        (lambda x, *, shift, axis=None: 0, False),
        (lambda x, shift, axis: 0, False),
        (lambda x, shift, dim=None: 0, False),
    ],
)
def test_a_signature_must_take_every_declared_call(function, fits):
    declared = inspect.signature(lambda x, /, shift, *, axis=None: 0)
    if fits:
        assert check_signature("roll", function, declared) is None
    else:
        with pytest.raises(ValueError, match=r"the op's is \(x, /, shift, \*, axis=None\)"):
            check_signature("roll", function, declared)
