import type { ReactNode } from 'react';
import type { EpisodeQuery, RunDetail } from '../../src/contract/api/runs.ts';
import { useAddress } from '../ui/address.ts';
import { optionsOf, SelectField, TextField } from '../ui/fields.tsx';
import { sentence } from '../ui/format.ts';

const RESETS = ['episode'];

export function useEpisodeFilter(): Partial<EpisodeQuery> {
  const { text, number, whole } = useAddress();
  const [first, last] = [whole('episode_from'), whole('episode_to')];
  return {
    ...outcomeFilter(text('outcome')),
    environment: text('environment'),
    validation: text('played_for') ? text('played_for') === 'validation' : undefined,
    task_id: text('task')?.trim(),
    min_step: whole('step_from'),
    max_step: whole('step_to'),
    min_reward: number('min_reward'),
    max_reward: number('max_reward'),
    after: first && first - 1,
    before: last === undefined ? undefined : last + 1,
    newest_first: text('order') === 'newest' || undefined,
  };
}

function outcomeFilter(outcome: string | undefined): Partial<EpisodeQuery> {
  if (outcome === 'undecided' || outcome === 'unreadable' || outcome === 'cut_off') return { [outcome]: true };
  const [status, fault] = outcome?.split(':') ?? [];
  return { status, fault } as Pick<EpisodeQuery, 'status' | 'fault'>;
}

export function EnvironmentField({ run, resets }: { run: RunDetail; resets: string[] }): ReactNode {
  const refs = run.environments.map(({ ref }) => ref);
  return (
    refs.length > 1 && (
      <SelectField name="environment" label="Environment" any="Any" options={optionsOf(refs)} resets={resets} />
    )
  );
}

export function Filters({ run }: { run: RunDetail }): ReactNode {
  const { text } = useAddress();
  const sources = Object.entries(run.faults).filter(([, faults]) => faults > 0);
  const { undecided, unreadable } = run.episodes;
  const outcomes = {
    '': 'Any',
    scored: 'Scored',
    abandoned: 'Abandoned',
    cut_off: 'Cut off at a token limit',
    faulted: 'Any fault',
    ...Object.fromEntries(
      sources.map(([source, faults]) => [`faulted:${source}`, `${sentence(source)} fault (${faults})`]),
    ),
    ...(undecided > 0 && { undecided: `Undecided (${undecided})` }),
    ...(unreadable > 0 && { unreadable: `Unreadable (${unreadable})` }),
  };
  const axis = text('episode_from') || text('episode_to') || run.operation === 'eval' ? 'episode' : 'step';
  return (
    <search className="toolbar">
      <EnvironmentField run={run} resets={RESETS} />
      <TextField name="task" label="Task" placeholder="A task's id" resets={RESETS} />
      <TextField name={`${axis}_from`} label={`From ${axis}`} type="number" isWhole resets={RESETS} />
      <TextField name={`${axis}_to`} label={`To ${axis}`} type="number" isWhole resets={RESETS} />
      <TextField name="min_reward" label="Min reward" type="number" resets={RESETS} />
      <TextField name="max_reward" label="Max reward" type="number" resets={RESETS} />
      <SelectField name="outcome" label="Outcome" options={Object.entries(outcomes)} resets={RESETS} />
      {(run.episodes.validation || text('played_for')) && (
        <SelectField
          name="played_for"
          label="Played for"
          any="Any"
          options={optionsOf(['training', 'validation'], sentence)}
          resets={RESETS}
        />
      )}
      <SelectField
        name="order"
        label="Order"
        any="Oldest first"
        options={[['newest', 'Newest first']]}
        resets={RESETS}
      />
    </search>
  );
}
