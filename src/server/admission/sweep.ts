import type { SweepRequest } from '../../contract/api/sweeps.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { SweepMember } from '../../contract/job-spec.ts';
import { formatCount, MAX_SWEEP_RUNS } from '../../contract/limits.ts';
import { parseReference } from '../../contract/reference.ts';
import type { UserRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { type Admitted, admit } from './admission.ts';
import { draftSubmission } from './submit.ts';
import { newId } from './terms.ts';

export interface AdmittedSweep {
  id: string;
  members: (Admitted & Pick<SweepMember, 'settings'>)[];
}

/** Admits each combination as a submission of its own, and refuses them all if one is refused. It stores nothing. */
export async function admitSweep(services: Services, user: UserRow, request: SweepRequest): Promise<AdmittedSweep> {
  requireSoundSweep(request);
  const { submission, grid } = request;
  const combinations = grid.reduce<[string, string][][]>(
    (earlier, { key, values }) => earlier.flatMap((pairs) => values.map((value) => pairs.concat([[key, value]]))),
    [[]],
  );
  const id = newId('sweep');
  const members: AdmittedSweep['members'] = [];
  for (const pairs of combinations) {
    const set = pairs.map((pair) => pair.join('='));
    const sweep = { id, settings: Object.fromEntries(pairs) };
    const admitted = await admit(services, user, async (applicant) => {
      const { spec, followUps } = await draftSubmission(applicant, { ...submission, set: [...submission.set, ...set] });
      return { spec: { ...spec, sweep }, followUps: followUps.map((step) => ({ ...step, sweep })) };
    }).catch((error) => {
      if (!(error instanceof TrainplaneError)) throw error;
      throw new TrainplaneError(error.code, `Nothing was submitted, as ${set.join(' ')} is refused. ${error.message}`);
    });
    members.push({ ...admitted, settings: sweep.settings });
  }
  return { id, members };
}

function requireSoundSweep({ submission: { operation, set, model, output_dataset }, grid }: SweepRequest): void {
  if (operation !== 'train')
    throw invalid('A sweep trains, since eval scores must not choose among settings. Use "tp eval" on its best run.');
  const size = grid.reduce((product, { values }) => product * values.length, 1);
  if (size > MAX_SWEEP_RUNS)
    throw new TrainplaneError(
      'too_large',
      `This grid has ${formatCount(size)} combinations, and a sweep has at most ${MAX_SWEEP_RUNS}. Try fewer values.`,
    );
  const taken = [...set.map((assignment) => assignment.split('=')[0]), ...(model === undefined ? [] : ['model'])];
  for (const { key, values } of grid) {
    if (key.includes('=')) throw invalid(`The grid's key "${key}" has a "=". Give its values apart from it.`);
    // It would also replace the keys of a section that it names, and then the runs would not differ as they claim to.
    if (taken.some((other) => `${other}.`.startsWith(`${key}.`)))
      throw invalid(`${key} is set twice. Give all its values in one --set-grid, and no --set or --model for it.`);
    taken.push(key);
    const twice = values.find((value, position) => values.indexOf(value) < position);
    if (twice !== undefined)
      throw invalid(`--set-grid ${key} has ${twice} twice. To repeat a run, add a key such as --set-grid seed=1,2.`);
  }
  if (output_dataset && size > 1 && parseReference(output_dataset).version)
    throw invalid(`Only one run could publish ${output_dataset}. Leave the version out, and each takes the next.`);
}

const invalid = (message: string) => new TrainplaneError('invalid_input', message);
