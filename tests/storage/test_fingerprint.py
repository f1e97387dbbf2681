import functools
import subprocess
import sys
import threading

import numpy as np
import pytest

from jeffreys.storage.fingerprint import changes, fingerprint


def define(source):
    """The function `f` of some source text, with no file behind it."""
    scope = {"np": np, "functools": functools, "threading": threading, "__name__": "__main__"}
    exec(source, scope)
    return scope["f"]


EDITS = {
    "constant": "f = lambda a: a * VALUE",
    "global": "k = VALUE\ndef f(a): return a * k",
    "default": "def f(a, k=VALUE): return a * k",
    "closure": "f = (lambda k: lambda a: a * k)(VALUE)",
    "array": "k = np.zeros(5000); k[2500] = VALUE\ndef f(a): return a * k",
    "np.add is no write": "k = np.full(3, VALUE)\ndef f(a): return np.add(a, k)",
    "helper": "def g(a): return a * VALUE\ndef f(a): return [g(x) for x in a]",
    "cached helper": "@functools.cache\ndef g(a): return a * VALUE\ndef f(a): return g(a)",
    "vectorize": "f = np.vectorize(lambda a: a * VALUE)",
    "partial": "f = functools.partial(lambda a, k: a * k, k=VALUE)",
    "method": "class S:\n def run(self, a): return a * VALUE\nf = S().run",
    "object": "class S:\n def __init__(s, k): s.k = k\n def __call__(s): return s.k\nf = S(VALUE)",
    "beside a counter": "s = {'n': 0, 'k': VALUE}\ndef f(a):\n s['n'] += 1\n return s['k']",
    "beside a numbered one": "s = {0: 0, 1: VALUE}\ndef f(a):\n s[0] += 1\n return s[1]",
    "frozen": "import scipy.stats\nd = scipy.stats.norm(VALUE)\ndef f(a): return d.logpdf(a)",
    "table": "import pandas\nt = pandas.DataFrame({'y': [VALUE]})\ndef f(a): return t.y[0] * a",
}


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
def test_an_edit_is_seen_and_a_repeat_is_not(source):
    first, again, edited = (fingerprint(define(source.replace("VALUE", v))) for v in "223")
    assert first == again
    assert changes(first, edited)


BOOKKEEPING = {
    "list": "calls = []\ndef f(a): calls.append(a)",
    "cell": "n = [0]\ndef f(a): n[0] += 1",
    "key": "s = {'n': 0}\ndef f(a): s['n'] += 1",
    "global": "n = 0\ndef f(a):\n global n\n n += 1",
    "nonlocal": "def g():\n n = 0\n def f(a):\n  nonlocal n\n  n += 1\n return f\nf = g()",
    "attribute": "def f(a): f.n += 1\nf.n = 0",
    "memo": "def f(a, memo={}): memo[a] = a",
    "computed key": "def f(a, memo={}): memo[a + 1] = 2 * a",
    "last call": "class S:\n def __init__(s): s.a, s.memo = 0, {}\n"
    " def __call__(s, a):\n  s.a = a\n  s.memo[a] = a\nf = S()",
    "buffer": "b = np.zeros(3)\ndef f(a): b[:] = a",
    "generator": "rng = np.random.default_rng()\ndef f(a): return rng.normal()",
    "lock": "lock = threading.Lock()\ndef f(a):\n with lock: return a",
    "object": "class S:\n def __init__(s): s.n, s.seen = 0, []\n"
    " def __call__(s, a):\n  s.n += 1\n  s.seen.append(a)\nf = S()",
    "frozen": "import scipy.stats\nd = scipy.stats.norm()\ndef f(a): return d.rvs(), d.logpdf(a)",
    "table": "import pandas\nt = pandas.DataFrame({'y': [1.0]})\ndef f(a): return t.y[0] * a",
}


@pytest.mark.parametrize("source", BOOKKEEPING.values(), ids=BOOKKEEPING)
def test_being_called_is_no_edit(source):
    function = define(source)
    before = fingerprint(function)
    function(1.0)
    assert fingerprint(function) == before


def test_comments_and_layout_are_no_edit():
    plain = define("def f(a):\n return a + 1")
    annotated = define('\n\ndef f(a):\n """Add one."""\n # really\n return a+1')
    assert fingerprint(plain) == fingerprint(annotated)


def test_the_changed_value_is_named():
    one, other = (fingerprint(define(f"y = {y}\nz = 1\nf = lambda a: a - y + z")) for y in (0, 3))
    assert changes(one, other) == ["`y`"]


def test_another_process_agrees():
    script = (
        "from jeffreys.storage.fingerprint import fingerprint\n"
        "import numpy as np\n"
        "kinds, rng, thing = {'a', 'b', 'c'}, np.random.default_rng(), object()\n"
        "print(fingerprint(lambda a: (a in {'x', 'y', 'z'}, kinds, rng, thing, np.sin)))"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second
