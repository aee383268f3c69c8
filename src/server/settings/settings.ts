import { readFileSync } from 'node:fs';
import { errnoOf, TrainplaneError } from '../../contract/errors.ts';
import { toName } from '../../contract/reference.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import { type Gpu, listGpus } from '../../isolation/nvidia-smi.ts';
import { checkQuotaProfiles } from './default-quota.ts';
import { CPU_PROFILE, type Profile, type Settings, scalarSettings, settingsSchema } from './schema.ts';

/** server.yaml and the server's environment. The file is read again when it changes, so an edit needs no restart. */
export class SettingsSource {
  readonly #path: string;
  readonly #overrides: Partial<Settings>;
  #gpus: Promise<Gpu[]> | undefined;
  #latest: { bytes: Buffer; settings: Settings } | undefined;

  constructor(path: string, env: NodeJS.ProcessEnv) {
    this.#path = path;
    this.#overrides = readOverrides({
      ...env,
      TUNEPLANE_SANDBOX_IMAGE: env.TUNEPLANE_SANDBOX_IMAGE || env.FORGE_SANDBOX_IMAGE,
    });
  }

  /** For admission: a file with a mistake in it is refused, not worked around. */
  async current(): Promise<Settings> {
    const bytes = readIfPresent(this.#path);
    if (this.#latest?.bytes.equals(bytes)) return this.#latest.settings;
    const file = parseYamlFile({
      name: this.#path,
      bytes,
      schema: settingsSchema.superRefine(checkQuotaProfiles),
      code: 'settings_invalid',
      textKeys: ['extra_env', 'hf_token', 'judge_api_key', 'oidc_client_secret'],
    });
    const profiles = { cpu: CPU_PROFILE, ...(file.profiles ?? (await this.#detectProfiles())) };
    const settings = { ...file, ...this.#overrides, profiles, extra_env: file.extra_env ?? {} };
    this.#latest = { bytes, settings };
    return settings;
  }

  /** For runs that are already admitted, which a half-saved file must not disturb. */
  async lastGood(): Promise<Settings> {
    return this.current().catch((error) => this.#latest?.settings ?? Promise.reject(error));
  }

  async #detectProfiles(): Promise<Record<string, Profile>> {
    this.#gpus ??= listGpus().catch(() => []);
    const profiles: Record<string, Profile> = {};
    for (const gpu of await this.#gpus) {
      const series = seriesOf(gpu.name);
      const devices = [...(profiles[series]?.devices ?? []), gpu.index];
      profiles[series] = { ...CPU_PROFILE, series, gpus_per_node: devices.length, devices };
    }
    return profiles;
  }
}

/** "NVIDIA H100 80GB HBM3" is an h100, and "NVIDIA GeForce RTX 4090" an rtx4090. */
function seriesOf(product: string): string {
  const [model = ''] = /(?:[RG]TX )?[A-Z]*\d+[A-Z]*/.exec(product) ?? [];
  return toName(model.replace(' ', ''), 'gpu');
}

function readOverrides(env: NodeJS.ProcessEnv): Partial<Settings> {
  const overrides = Object.entries(scalarSettings.shape).flatMap(([key, schema]) => {
    const variable = `TUNEPLANE_${key.toUpperCase()}`;
    if (!env[variable]) return [];
    const { data, error } = schema.safeParse(env[variable]);
    if (error) throw new TrainplaneError('settings_invalid', `${variable}: ${error.issues[0]?.message}`);
    return [[key, data]];
  });
  return Object.fromEntries(overrides);
}

function readIfPresent(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return Buffer.alloc(0);
    throw error;
  }
}
