import { stringify } from 'yaml';
import type { Split } from '../../../contract/operation.ts';

// Gym's names for the servers. Each is both the instance and the folder of its implementation.
export const AGENT = 'harness';
export const RESOURCES = 'tuneplane';

export const VENVS_FOLDER = 'venvs';

export function rowsFile(split: Split): string {
  return `data/${split}.jsonl`;
}

export interface GymSettings {
  split: Split;
  maxSteps: number | undefined;
  /** Gym's default is one fixed port, and jobs share a host. */
  headPort: number;
  /** The program in the harness's folder. */
  entrypoint: string;
}

/**
 * Gym interpolates `${...}` in any value and serves the result to whoever asks, so this holds no secret, and none of
 * a user's text: not a name, not a path.
 */
export function gymConfig({ split, maxSteps, headPort, entrypoint }: GymSettings): string {
  const type = split === 'train' ? 'train' : 'validation';
  return stringify({
    skip_venv_if_present: true,
    uv_venv_dir: `\${oc.env:TUNEPLANE_JOB_ENVIRONMENT_DIR}/${VENVS_FOLDER}`,
    head_server: { port: headPort },
    [RESOURCES]: { resources_servers: { [RESOURCES]: { entrypoint: 'app.py', domain: 'other' } } },
    [AGENT]: {
      responses_api_agents: {
        [AGENT]: {
          entrypoint,
          max_steps: maxSteps,
          resources_server: { type: 'resources_servers', name: RESOURCES },
          model_server: { type: 'responses_api_models', name: 'policy_model' },
          datasets: [{ name: split, type, jsonl_fpath: rowsFile(split), license: 'TBD' }],
        },
      },
    },
  });
}
