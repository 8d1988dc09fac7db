"""Fuzzes one parser with atheris: python tests/fuzz/fuzz.py PARSER [SECONDS]

A find is saved in the working directory. Fix it, and add it to test_finds.py.
"""

import logging
import re
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["fastfruit"]):
    import parsers

    from fastfruit import InputError

# Changed bytes seldom leave a document valid, so half of the changes replace one whole value.
VALUE = re.compile(rb'-?[0-9][0-9.e]*|"[^"]*"|\[[^][]*\]|\b[a-zA-Z_]+\b')
ODD = b'0 -1 1 2 0.5 1e9 -1e9 1e38 1e308 1e-320 1e999999 99999999999999999999 .nan .inf nan inf null true "" [] [[]] {}'
ODD_VALUES = [*ODD.split(), b'"nan"', b'"inf"', b'"\\u0000"', b'"' + b"x" * 300 + b'"', b"[1]", b'"."']


def mutate(data, max_size, seed):
    if seed % 2 or not (values := list(VALUE.finditer(data))):
        return atheris.Mutate(data, max_size)
    start, end = values[(seed >> 1) % len(values)].span()
    return (data[:start] + ODD_VALUES[(seed >> 16) % len(ODD_VALUES)] + data[end:])[:max_size]


def main(name, seconds="600"):
    parse = getattr(parsers, name)
    logging.disable()
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        for number, sample in enumerate(parsers.SAMPLES[parse]):
            Path(corpus, str(number)).write_bytes(sample)

        def attempt(data):
            with suppress(InputError):
                parse(data, Path(folder))

        limits = f"-max_total_time={seconds}", "-timeout=60", "-rss_limit_mb=1000", "-max_len=2000"
        atheris.Setup([name, corpus, *limits, f"-artifact_prefix={name}-"], attempt, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
