"""What the checksum of process(fn=) sees of a function, and what it leaves out."""

import numpy as np
import pytest
from clips import reelfeed

# Each gives other results when its @ is another number.
CHANGES = {
    "stored": "t = np.arange(9) * @\ndef fn(x):\n x[0] = t[x[0]]",
    "stored in a slice": "t = np.ones(3) * @\ndef fn(x):\n x[:3] = t",
    "added in place": "t = np.ones(3) * @\ndef fn(x):\n x[0] += t[1]",
    "an index": "t = [@]\ndef fn(x):\n x[t[0]] = 0",
    "appended": "t = [@]\ndef fn(x):\n out = []\n out.append(t[0])",
    "given to add": "t = np.ones(3) * @\ndef fn(x): return np.add(x, t)",
    "loaded": "class M:\n def load(s, w): s.w = w\n def __call__(s, x): return x * s.w\n"
    "fn = M()\nfn.load(@)",
    "keywords": "p = {'size': 3, 'sigma': @}\ndef fn(x): return blur(x.size, **p)",
    "a set": "keep = {@}\ndef fn(x): return len(x) in keep",
    "slots": "@dataclass(slots=True)\nclass C:\n g: int\nc = C(@)\ndef fn(x): return x * c.g",
    "partial": "def f(x, a): return x * a.gain\nfn = partial(f, a=Namespace(gain=@))",
    "helper": "a = Namespace(gain=@)\ndef h(x, b): return x * b.gain\ndef fn(x): return h(x, a)",
    "a method's method": "class M:\n def g(s): return @\n def go(s, x): return s.g()\nfn = M().go",
    "a constructor": "class M:\n def __init__(s): s.g = @\ndef fn(x): return x * M().g",
    "a long list": "t = [0] * (100_000 + @)\ndef fn(x): return t[-1]",
}
# Each is changed by a call, and gives the same results afterwards.
STATES = {
    "a list": "seen = []\ndef fn(x): seen.append(x)",
    "a set": "seen = set()\ndef fn(x): seen.add(len(x))",
    "a dict": "seen = {}\ndef fn(x): seen[len(x)] = x",
    "lists in a dict": "seen = {3: []}\ndef fn(x): seen[len(x)].append(1)",
    "an array": "sums = np.zeros(9)\ndef fn(x): sums[len(x)] += 1",
    "a slice": "last = np.zeros(9)\ndef fn(x): last[: len(x)] = x",
    "a helper's count": "a = Namespace(n=0)\ndef h(b): b.n += 1\ndef fn(x): return h(a), a.n",
    "an attribute": "class M:\n seen = []\n def __call__(s, x): s.seen.append(x)\nfn = M()",
}


def loaded(code):
    scope = {"__name__": "__main__", "np": np}
    exec("from argparse import *\nfrom dataclasses import *\nfrom functools import *", scope)
    exec(code, scope)
    return scope["fn"]


def version_of(fn):
    return reelfeed._function_version.version_of(fn)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_seen(name):
    first, again, other = (loaded(f"{n}".join(CHANGES[name].rsplit("@", 1))) for n in (1, 1, 2))
    assert version_of(first) == version_of(again) != version_of(other)


@pytest.mark.parametrize("name", STATES)
def test_state_is_left_out(name):
    fn = loaded(STATES[name])
    before = version_of(fn)
    fn(np.ones(3))
    assert version_of(fn) == before
