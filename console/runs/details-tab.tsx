import type { ReactNode } from 'react';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import type { JobSpec } from '../../src/contract/job-spec.ts';
import { formatReference } from '../../src/contract/reference.ts';
import { Sharing } from '../sharing/sharing.tsx';
import { useOwns } from '../shell/account.ts';
import { count } from '../ui/format.ts';
import { Card, Code, Facts, Folded, Value } from '../ui/layout.tsx';
import { RunLink } from '../ui/links.tsx';

export function DetailsTab({ run }: { run: RunDetail }): ReactNode {
  const spec = run.spec as unknown as JobSpec;
  const isOwner = useOwns(run.user);
  const hparams = Object.entries(run.hparams).map(([name, value]) => [name, <Value key={name} of={value} />]);
  return (
    <div className="columns">
      <div className="stack">
        <Card title="Configuration">
          <Code value={spec.config} />
          <Folded title="The whole frozen spec" value={spec} />
        </Card>
        {hparams.length > 0 && (
          <Card title="Hyperparameters">
            <Facts of={Object.fromEntries(hparams)} />
          </Card>
        )}
      </div>
      <div className="stack">
        <Lineage run={run} spec={spec} />
        {isOwner && <Sharing kind="run" of={run.run_id} />}
        <Provenance run={run} spec={spec} />
      </div>
    </div>
  );
}

function Lineage({ run, spec }: { run: RunDetail; spec: JobSpec }): ReactNode {
  const { input_run_id: input, step, resumed_from } = run.lineage;
  const links = (ids: (string | null)[]) =>
    ids.some(Boolean) && <span className="row">{ids.map((id) => id && <RunLink key={id} id={id} />)}</span>;
  const facts = {
    'Base model': spec.model,
    'Starts from': links([input]),
    'Its checkpoint': step !== undefined && `step ${step}`,
    Resumes: links(resumed_from),
    Rescores: links([run.rescores]),
    Datasets: spec.datasets.map(formatReference).join(', '),
    Volumes: spec.volumes.map(formatReference).join(', '),
    Plugins: spec.plugins.map(formatReference).join(', '),
    'Followed by': links(run.follow_up_run_ids) || run.follow_ups.join(', '),
    Published: run.output_dataset,
  };
  return (
    <Card title="Lineage">
      {Object.values(facts).some(Boolean) ? (
        <Facts of={facts} />
      ) : (
        <p className="muted">It builds on no other run, dataset or volume.</p>
      )}
    </Card>
  );
}

function Provenance({ run, spec }: { run: RunDetail; spec: JobSpec }): ReactNode {
  const { recipe, provenance } = spec;
  const { judge } = run;
  const mono = (text: string | undefined) => text && <span className="mono">{text}</span>;
  const at = (time: string | null) => time && new Date(time).toLocaleString();
  return (
    <Card title="Provenance">
      <Facts
        of={{
          Project: run.project,
          Method: `${recipe.name} ${recipe.version}`,
          'Git commit': mono(provenance.git_commit?.concat(provenance.git_dirty ? ', with uncommitted changes' : '')),
          Package: mono(spec.package_digest),
          Environment: mono(run.environments.map(({ digest }) => digest).join(' ')),
          Split: run.environment?.split,
          Rubric: run.environments.flatMap(({ rubric }) => rubric ?? []).join(', '),
          Judge:
            judge &&
            `${judge.model}: ${count(judge.requests, 'request')}, ${count(judge.prompt_tokens + judge.completion_tokens, 'token')}`,
          Isolation: run.isolation,
          Trainplane: provenance.core_version,
          Started: at(run.started_at),
          Ended: at(run.ended_at),
          'Exit code': run.exit_code,
        }}
      />
    </Card>
  );
}
