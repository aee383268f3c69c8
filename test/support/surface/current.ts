import type { Command } from 'commander';
import * as z from 'zod';
import { buildProgram } from '../../../src/cli/program.ts';
import { HTTP_STATUS } from '../../../src/contract/errors.ts';
import { JOB_VARIABLES } from '../../../src/contract/job-variables.ts';
import { rubricSchema } from '../../../src/contract/rubric.ts';
import { manifestSchema } from '../../../src/environments/package/manifest.ts';
import { RECIPES } from '../../../src/recipes/catalog/catalog.ts';
import { pluginManifestSchema } from '../../../src/server/registry/plugin-manifest.ts';
import { scalarSettings, settingsSchema } from '../../../src/server/settings/schema.ts';
import { commandsIn } from '../deployment/command-tree.ts';
import { STORED_LOCKS } from '../trainers/stored-locks.ts';
import { type OpenApi, routeEntries, type Schema, schemaEntries } from './schemas.ts';
import { javascriptEntries, pythonEntries } from './sdks.ts';
import { type Entry, REQUIRED, type Surface, surfaceOf } from './surface.ts';

const FILES = {
  'server.yaml': settingsSchema,
  'environment.yaml': manifestSchema,
  'rubric.yaml': rubricSchema,
  'plugin.yaml': pluginManifestSchema,
};

/** `openApi` is what a running server says of itself. */
export async function currentSurface(openApi: OpenApi): Promise<Surface> {
  return surfaceOf([
    ...commandsIn(await buildProgram('tp')).flatMap(([path, command]) => [
      ...commandEntries(['command', path], command),
    ]),
    ...routeEntries(openApi),
    ...tableEntries(),
    ...javascriptEntries(),
    ...pythonEntries(),
  ]);
}

function* commandEntries(path: string[], command: Command): Generator<Entry> {
  const quoted = (choices: string[] = []) => choices.map((choice) => JSON.stringify(choice));
  yield [path, []];
  for (const [at, { required, variadic, argChoices }] of command.registeredArguments.entries())
    yield [
      [...path, `(${at + 1})`],
      [required && REQUIRED, variadic && 'several', ...quoted(argChoices)],
    ];
  for (const { long = '', short, required, optional, mandatory, argChoices } of command.options) {
    const forms = [!required && 'alone', (required || optional) && 'with a value'];
    yield [
      [...path, long],
      [short, ...forms, mandatory && REQUIRED, ...quoted(argChoices)],
    ];
  }
}

function* tableEntries(): Generator<Entry> {
  for (const { name, value } of Object.values(JOB_VARIABLES).flat()) yield [['job variable', name], [value && 'set']];
  for (const [code, status] of Object.entries(HTTP_STATUS)) yield [['error', code], [String(status)]];
  for (const key of Object.keys(scalarSettings.shape))
    yield [['server variable', `TUNEPLANE_${key.toUpperCase()}`], []];
  for (const [file, schema] of Object.entries(FILES))
    yield* schemaEntries(
      ['file', file],
      z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Schema,
      REQUIRED,
    );
  for (const { name, parameters } of RECIPES) yield [['method', name], Object.keys(parameters)];
  // test/recipes/locks.test.ts submits each of these files. Their entries keep anyone from writing them anew to make it pass.
  for (const { method, frameworkVersion, digest } of STORED_LOCKS) yield [['lock', method, frameworkVersion], [digest]];
}
