import * as z from 'zod';
import { chatRequest, type Score, type ScoreRequest, score, scoreRequest } from '../../contract/api/judge.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { MAX_RECORD_BYTES } from '../../contract/limits.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import type { Rubric } from '../../contract/rubric.ts';
import { servedEnvironments, soleServedEnvironment } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { ArtifactRow, RunRow } from '../db/tables.ts';
import { type Api, route } from '../http/api.ts';
import { type Asker, Judge } from '../judge/judge.ts';
import { NO_USE, requireJudge } from '../judge/use.ts';
import { componentsOf, rewardOf } from '../judge/verdict.ts';
import { artifactView, resolveArtifact, resolveForRun } from '../registry/artifacts.ts';
import { currentName, currentOwner } from '../registry/former-names.ts';
import { askForRun } from '../runs/ask-judge.ts';
import type { Services } from '../services/services.ts';

const limits = { bodyLimit: MAX_RECORD_BYTES };

export function judgeRoutes(api: Api, services: Services): void {
  const { db, settings } = services;
  const judge = new Judge();

  const askerFor = async (user: string): Promise<Asker> => ({
    user,
    settings: requireJudge(await settings.lastGood(), 'This'),
    use: { ...NO_USE },
  });
  const scoreBy = async (row: ArtifactRow, asker: Asker, request: ScoreRequest): Promise<Score> => {
    const criteria = await judge.grade(asker, artifactView(row).manifest as Rubric, request);
    return {
      reward: rewardOf(criteria),
      components: componentsOf(criteria),
      details: { rubric: formatReference(row), judge_model: asker.settings.model, criteria },
    };
  };

  api.post(
    '/api/rubrics/score',
    {
      ...route('operator', 'Score one sample by a rubric', { body: scoreRequest.required({ rubric: true }) }, score),
      ...limits,
    },
    async ({ user, body }) =>
      scoreBy(await resolveArtifact(db, user.name, 'rubric', body.rubric), await askerFor(user.name), body),
  );

  api.post(
    '/api/judge/rubric',
    { ...route('judge', 'Score a rollout by a rubric', { body: scoreRequest }, score), ...limits },
    async ({ run, body, environmentPosition }) => {
      const environment = environmentAt(run, environmentPosition);
      const row = await rubricOfRun(services, run, environment, body.rubric);
      // Only the rubric verifier leaves the rubric out. A plugin names one, and has a deadline of its own.
      const caller = !environment ? 'job' : body.rubric === undefined ? 'rubric' : 'plugin';
      return askForRun(db, { run, asker: await askerFor(run.submitter), caller, environment }, (asker) =>
        scoreBy(row, asker, body),
      );
    },
  );

  api.post(
    '/api/judge/v1/chat/completions',
    {
      ...route('judge', "Ask the judge's model, as OpenAI's API is asked", { body: chatRequest }, z.unknown()),
      ...limits,
    },
    async ({ run, body, environmentPosition }) => {
      const environment = environmentAt(run, environmentPosition);
      const caller = environment ? 'plugin' : 'job';
      return askForRun(db, { run, asker: await askerFor(run.submitter), caller, environment }, (asker) =>
        judge.chat(asker, body),
      );
    },
  );
}

function environmentAt(run: RunRow, position: number | undefined): ServedEnvironment | undefined {
  return position === undefined ? undefined : servedEnvironments(specOf(run))[position];
}

/** `asking` is the environment that asks, unless the job does. A job on a mix has no rubric by default. */
async function rubricOfRun(
  { db }: Services,
  run: RunRow,
  asking: ServedEnvironment | undefined,
  ref: string | undefined,
): Promise<ArtifactRow> {
  const spec = specOf(run);
  const pinned = (asking ?? (isMix(spec) ? null : soleServedEnvironment(spec)))?.rubric;
  if (ref === undefined && pinned) {
    const rubric = await currentName(db, { ...pinned, kind: 'rubric' as const });
    return resolveForRun(db, rubric.owner, 'rubric', formatReference(rubric), run);
  }
  // Were a plugin's rubric looked up as the submitter, they could put one of their own in its place.
  const reader = asking ? await currentOwner(db, asking) : run.submitter;
  if (ref !== undefined && parseReference(ref).version) return resolveForRun(db, reader, 'rubric', ref, run);
  throw new TrainplaneError(
    'invalid_input',
    'Name the rubric with its version, so that it cannot change during the run.',
  );
}
