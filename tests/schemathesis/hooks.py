"""Gets schemathesis past the engine's validation, and says what a failure is.

Nearly every generated request names a project, job or command that does not exist. So most of them are laid over a request
that works, from the file that SAMPLES names: they keep one or two generated values, and take the rest from it.
"""

import copy
import hashlib
import json
import os
import random
import zlib

import schemathesis

with open(os.environ["SAMPLES"], encoding="utf-8") as file:
    SAMPLES = json.load(file)

UNTOUCHED_SHARE = 0.25


def leaves(value, path=()):
    """Each value that holds no other, with the way to it."""
    if isinstance(value, dict) and value:
        return [leaf for key, inner in value.items() for leaf in leaves(inner, (*path, key))]
    if isinstance(value, list) and value:
        return [leaf for index, inner in enumerate(value) for leaf in leaves(inner, (*path, index))]
    return [(path, value)]


def graft(sample, generated, path):
    """The sample with the generated value at the path, or as far along it as the sample goes."""
    if not path or type(sample) is not type(generated):
        return generated
    key = path[0]
    if isinstance(sample, dict):
        return {**sample, key: graft(sample.get(key), generated[key], path[1:])}
    return [graft(sample[0] if sample else None, generated[key], path[1:]), *sample[1:]]


@schemathesis.hook
def before_call(_context, case, _kwargs):
    samples = [sample for sample in SAMPLES if sample["operation"] == case.operation.label]
    # The same request is always changed in the same way.
    chance = random.Random(ascii((case.path_parameters, case.query, case.headers, case.body)))
    if not samples or chance.random() < UNTOUCHED_SHARE:
        return
    sample = copy.deepcopy(chance.choice(samples))
    if "id" in sample:
        case.path_parameters = {"id": sample["id"]}
    if "query" in sample and chance.random() < 0.5:
        case.query = sample["query"]
    if "body" in sample and isinstance(case.body, dict):
        body, paths = sample["body"], [path for path, _ in leaves(case.body) if path]
        for path in chance.sample(paths, min(len(paths), chance.randint(1, 2))):
            body = graft(body, case.body, path)
        case.body = body


@schemathesis.serializer("application/x-git-packed-objects")
def pack(_context, value):
    """A pack with one small object of any type, made of the generated value. Half are cut short."""
    chance, content = random.Random(ascii(value)), ascii(value).encode()[:15]
    body = b"PACK\0\0\0\2\0\0\0\1" + bytes([chance.randint(1, 7) << 4 | len(content)]) + zlib.compress(content)
    whole = body + hashlib.sha1(body).digest()
    return whole if chance.random() < 0.5 else whole[: chance.randrange(len(whole))]


@schemathesis.check
def no_internal_error(_context, response, _case):
    """502 and 503 are the engine's words for a model, remote or sandbox that fails. A stream has its error in an event."""
    assert response.status_code != 500, "The engine answered with 500"
    assert b'"status":500,"code":"internal"' not in response.content, "A stream ended with an internal error"
