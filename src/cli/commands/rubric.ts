import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { RUBRIC_FILE, rubricSchema } from '../../contract/rubric.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { readYamlBytes } from '../../formats/yaml/bytes.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import { api } from '../connection/connection.ts';
import { round, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';
import { addRegistryCommands, OWNER_FLAG, PUBLIC_FLAG, type PushFlags, push } from './registry.ts';

export function register(program: Command): void {
  const rubric = program.command('rubric').description("publish criteria for the platform's judge to score by");
  rubric
    .command('push <file>')
    .description('publish a version, privately')
    .option(...PUBLIC_FLAG)
    .option(...OWNER_FLAG)
    .action(action(pushRubric));
  rubric
    .command('try <ref>')
    .description('have the judge score one sample')
    .requiredOption('--prompt <text>', 'the task')
    .requiredOption('--reply <text>', 'the reply to score')
    .option('--answer <text>', 'a reference answer for the judge')
    .action(action(tryRubric));
  addRegistryCommands(rubric, 'rubric', 'tp rubric push <file>');
}

async function pushRubric(file: string, flags: PushFlags): Promise<CommandResult> {
  const bytes = readYamlBytes(file);
  if (!bytes) throw new TrainplaneError('not_found', `${file} is not a file. Give the rubric's YAML file.`);
  // Here, so that a mistake is reported under the file's own name.
  parseYamlFile({ name: file, bytes, schema: rubricSchema });
  return withTemporaryFolder(tmpdir(), async (dir) => {
    await writeFile(join(dir, RUBRIC_FILE), bytes);
    return push('rubric', { dir, files: [{ path: RUBRIC_FILE, size: bytes.length }], ...flags });
  });
}

async function tryRubric(
  rubric: string,
  { prompt, reply, answer }: { prompt: string; reply: string; answer?: string },
): Promise<CommandResult> {
  const score = await (await api()).scoreByRubric({ rubric, task: { prompt, answer }, rollout: { text: reply } });
  const { criteria, judge_model: model } = score.details;
  const rows = criteria.map(({ name, score: mark, max, weight, reason }) => ({
    criterion: name,
    score: `${mark}/${max}`,
    weight,
    reason,
  }));
  return {
    json: score,
    text: `${table(rows, '')}\nReward ${round(score.reward)}, by ${score.details.rubric} and ${model}.`,
  };
}
