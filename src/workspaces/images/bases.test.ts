import { expect, test } from 'vitest';
import { basesOf } from './bases.ts';

test.each([
  ['FROM python:3.12-slim', ['python:3.12-slim']],
  ['\uFEFF# note\r\n  from --platform=$BUILDPLATFORM a@sha256:0f as b\r\n', ['a@sha256:0f']],
  ['FROM scratch\nADD root.tar /\nRUN make', ['scratch']],
  ['FROM a AS one\nFROM one AS two\nFROM scratch\nCOPY --from=two / /\nCOPY --from=0 / /', ['a']],
  ['FROM later\nFROM a AS later', ['later', 'a']],
  ['FROM a AS Stage\nFROM stage', ['a', 'stage']],
  ['FROM a\nCOPY --chown=$USER --from=ghcr.io/b/c:1 /c /c\nCOPY --from=7 / /', ['a', 'ghcr.io/b/c:1', '7']],
  ['FROM a\nFROM b\nRUN --mount=type=bind,FROM=c,target=/c --mount="from=0" true', ['a', 'b', 'c', '0']],
  ['FROM a AS one\nONBUILD COPY --from=b / /\nFROM one', ['a', 'b']],
  ['#!/bin/build\n#  Syntax = docker/dockerfile:1\nFROM a\n# syntax=late', ['docker/dockerfile:1', 'a']],
  ['ARG V="3.12"\nARG BASE=python:$V\nARG E=\nFROM $BASE-$\\\n{E:-slim}', ['python:3.12-slim']],
  ['ARG BASE=a\nFROM b\nARG BASE=c\nFROM $BASE', ['b', 'a']],
  ['FROM a\nFR\\\n# note\n\nOM b\nCOPY --fr\\  \nom=c / /', ['a', 'b', 'c']],
  ['FROM a\nRUN python3 <<EOF\nfrom os import path\nEOF\nFROM b', ['a', 'b']],
  ['FROM a\nRUN echo "x <<EOF y"\nFROM b', ['a', 'b']],
  ['FROM a\nRUN psql -c "SELECT * \\\n FROM users \\\n WHERE id = 1"', ['a']],
])('the bases of %j are %j', (dockerfile, bases) => {
  expect(basesOf(dockerfile)).toEqual(bases);
});

test.each([
  ['FROM a\nRUN true <<RUN\nFROM b\nRUN', 'line 3, an instruction that only some builders'],
  ['FROM a\nRUN <<-A cat <<B\n\tA\nFROM a AS b\nB\nFROM b', 'line 4, an instruction that only some builders'],
  ['FROM a\nRUN cat <<E"O"F\nFROM a AS b\nEOF\nFROM b', 'line 3, an instruction that only some builders'],
  ['FROM a\nRUN echo \\\\\nCOPY --from=b / /', 'line 3, an instruction that only some builders'],
  ['ARG A=a\nARG B=\\\\\nARG A=b\nFROM $A', 'line 3, an instruction that only some builders'],
  ['ARG A=a\nARG A=b\nFROM $A', 'cannot be told before the build ($A)'],
  ['ARG A=a\nARG B=b "A"=c\nFROM $A', 'cannot be told before the build ($A)'],
  ['ARG TARGETARCH\nFROM a$TARGETARCH', 'cannot be told before the build'],
  ['FROM a\nARG B=b\nCOPY --from=$B / /', 'the flag --from=$B, which could name any image'],
  ['FROM a\nRUN --mount=type=bind,"from=b" true', 'could name any image'],
  ['FROM a\nRUN --mount=type=bind,target=$T true', 'could name any image'],
  ['FROM a\nCOPY --from b / /', 'could name any image'],
  ['FROM a\nRUN --network=host true', 'out of its container'],
  ['FROM oci-archive:/etc/image.tar', 'Name one in a registry'],
  ['FROM a\nCOPY --from=dir:images / /', 'Name one in a registry'],
  ['# escape=`\nFROM a', 'another escape character'],
  ['// syntax=b\nFROM a', 'line 1, something else where "FROM <image>"'],
  ['FROM a\n\u0085FROM b', 'line 2, a control character'],
  ['FROM a\nONBU\u0130LD COPY --from=b / /', 'line 2, a control character'],
  ['# nothing', 'has no FROM'],
  [`FROM a\n${'RUN true\n'.repeat(2000)}`, 'is too long'],
])('a Dockerfile that cannot be read for certain is refused (%#)', (dockerfile, message) => {
  expect(() => basesOf(dockerfile)).toThrow(message);
});
