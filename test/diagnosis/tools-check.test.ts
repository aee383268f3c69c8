import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stageFolder } from '../../src/cli/environments/stage-folder.ts';
import { toolsCheck } from '../../src/diagnosis/tools-check.ts';
import { loadEnvironment } from '../../src/episode-server/load.ts';
import { serve } from '../support/episodes/served.ts';
import { environmentFiles, fixture, folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

const lacksPython = await lacks('python3');

async function checkOf(file?: string, source = '', others = {}) {
  const workDir = folderOf();
  vi.stubEnv('TUNEPLANE_HOME', join(workDir, 'home'));
  const files = file ? environmentFiles({ tools: `${file}:Tools` }, { [file]: source, ...others }) : environmentFiles();
  const [site] = await stageFolder(folderOf(files), workDir);
  const environment = await loadEnvironment(site, { onNotice: () => {}, onEpisode: () => {} });
  onTestFinished(environment.close);
  return toolsCheck(environment.driver);
}

async function resultOf(file: string, source: string, tool: string, args: object) {
  const wire = await (await serve({ tools: `${file}:Tools` }, { [file]: source })).connect();
  await wire.reset();
  return (await wire.call(tool, args)).data.observation.result?.data;
}

test('the check is skipped without tools', async () => {
  expect(await checkOf()).toMatchObject({ name: 'tools', status: 'skipped' });
});

test.skipIf(lacksPython).each([
  ['plugin/t.py', 'typed_tools.py'],
  ['plugin/t.mjs', 'tools.mjs'],
])('%s passes when every tool is described', async (file, source) => {
  expect(await checkOf(file, fixture(`plugins/${source}`))).toMatchObject({ name: 'tools', status: 'passed' });
});

test.skipIf(lacksPython)('a Python type that cannot be described fails the check, and its tool runs', async () => {
  const source = `from __future__ import annotations
from dataclasses import dataclass
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from numpy import ndarray
class Board: pass
@dataclass
class Move:
    on: Board
    steps: float
class Tools:
    def play(self, grid: ndarray, move: Move, many: set[Move] = None):
        return repr([grid, move])
    def 计算(self): pass`;
  const { status, message } = await checkOf('plugin/t.py', source);
  expect(status).toBe('failed');
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/^Tool 计算: OpenAI's API refuses this name. Rename/),
    expect.stringMatching(/^Tool play, parameter grid: the type ndarray cannot be resolved .* import it at the top/),
    expect.stringMatching(/^Tool play, parameter move, field Move.on: the type Board has no JSON Schema. Use /),
    expect.stringMatching(/^Tool play, parameter many: the type set\[.*Move\] has items that cannot be hashed/),
  ]);
  const args = { grid: [1], move: { on: 'a', steps: 1 } };
  expect(await resultOf('plugin/t.py', source, 'play', args)).toBe("[[1], Move(on='a', steps=1.0)]");
});

test.skipIf(lacksPython)('a Pydantic type fails the check where its schema would mislead', async () => {
  const source = `from typing import Union
from pydantic import BaseModel, Field
class Board: pass
class Game(BaseModel, arbitrary_types_allowed=True):
    board: Board
class Match(BaseModel, arbitrary_types_allowed=True):
    board: Union[Board, slice]
class Tools:
    def play(self, game: Game, match: Match, turns: int = Field(3, ge=1)): pass`;
  const { message } = await checkOf('plugin/t.py', source, { 'plugin/requirements.txt': 'pydantic>=2,<3' });
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/^Tool play, parameter game: the type Game cannot be described .*Board/),
    expect.stringMatching(/^Tool play, parameter match: the type Match has a union with no member/),
    expect.stringMatching(/^Tool play, parameter turns: Pydantic's Field has no effect as a default. Write Annotated/),
  ]);
});

test('a JavaScript schema that is not valid fails the check, and its tool runs', async () => {
  const source = `export class Tools {
    static tools = { find: { parameters: { a: { type: 'string', required: true }, b: { pattern: '(' } } } };
    find({ a, b }) { return a + b; }
    $get() {}
    ${'x'.repeat(64)}() {}
    ${'y'.repeat(65)}() {}
  }`;
  const { status, message } = await checkOf('plugin/t.mjs', source);
  expect(status).toBe('failed');
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/^Tool \$get: OpenAI's API refuses/),
    expect.stringMatching(/^Tool y{65}: OpenAI's API refuses/),
    expect.stringMatching(/^Tool find, parameter a: its schema is not valid JSON Schema \(required value must be/),
    expect.stringMatching(/^Tool find, parameter b: the pattern \( is not a JavaScript regular expression/),
  ]);
  expect(await resultOf('plugin/t.mjs', source, 'find', { a: '1', b: '2' })).toBe('12');
});
