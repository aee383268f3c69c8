import { type Command, Option } from 'commander';
import { type FromRunRequest, ROW_FORMATS } from '../../contract/api/registry.ts';
import { leftOutText } from '../../contract/left-out.ts';
import { formatBytes } from '../../text/sizes.ts';
import { requireActsAs } from '../connection/acting.ts';
import { api } from '../connection/connection.ts';
import { anyNumber, wholeNumber } from '../input/options.ts';
import { count } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { type FilterFlags, filtersOf, withEpisodeFilters } from './episode-filters.ts';
import { OWNER_FLAG, pushTarget } from './registry.ts';

interface Flags extends FilterFlags, Pick<FromRunRequest, 'format' | 'threshold' | 'limit'> {
  owner?: string;
  keepCutOff?: boolean;
  systemPrompt: boolean;
}

export function addFromRunCommand(dataset: Command): void {
  const format = new Option('--format <format>', 'whole chats, chosen and rejected pairs, or labelled completions');
  const command = dataset
    .command('from-run <run> <name> <version>')
    .description("publish a training run's episodes as rows for trl/sft, trl/dpo or trl/kto, privately")
    .addOption(format.choices(ROW_FORMATS).makeOptionMandatory());
  withEpisodeFilters(command)
    .option('--keep-cut-off', 'also take the rollouts that a limit on tokens stopped')
    .option('--threshold <reward>', 'for kto, the lowest good reward; by default, the higher of two', anyNumber)
    .option('--no-system-prompt', 'leave out the --system-prompt that "tp rollout" was given')
    .option('-n, --limit <count>', 'stop after this many rows; 0 for all', wholeNumber)
    .option(...OWNER_FLAG)
    .action(action(publishFromRun));
}

async function publishFromRun(runId: string, wanted: string, version: string, flags: Flags): Promise<CommandResult> {
  const [{ owner, name }, client] = [pushTarget(`${wanted}@${version}`, flags.owner), await api()];
  await requireActsAs(owner);
  const made = await client.datasetFromRun(runId, await filtersOf(client, runId, flags), {
    owner,
    name,
    version,
    format: flags.format,
    threshold: flags.threshold,
    limit: flags.limit || undefined,
    keep_cut_off: Boolean(flags.keepCutOff),
    system_prompt: flags.systemPrompt,
  });
  warn(made.warnings);
  const { ref, rows, episodes, desirable, threshold, format } = made;
  const leftOut = leftOutText(made.left_out);
  const size = `${count(rows, 'row')} from ${count(episodes, 'episode')}, ${formatBytes(made.bytes)}`;
  const lines = [
    `${made.created ? 'Published' : 'Already published:'} ${ref} (${size}).`,
    desirable !== undefined && `Labelled true: ${count(desirable, 'row')}, with a reward of at least ${threshold}.`,
    leftOut && `Left out: ${leftOut}.`,
    `Train on it with "tp new <experiment> --method trl/${format}" and "tp submit <experiment> --dataset ${ref}".`,
  ];
  return { json: made, text: lines.filter(Boolean).join('\n') };
}
