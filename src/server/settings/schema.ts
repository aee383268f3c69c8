import { availableParallelism } from 'node:os';
import * as z from 'zod';
import { name, variableName, variableValue } from '../../contract/api/common.ts';
import { imageName } from '../../contract/executor.ts';
import { DEFAULT_RUN_LIMITS, MIB } from '../../contract/limits.ts';
import { executorSettings } from '../../executors/catalog/settings.ts';
import { absolutePath, duration, flag, scalarText, size, timeLimit } from '../../formats/setting-values.ts';
import { workspaceSettings } from '../../workspaces/catalog.ts';
import { parseHostRule } from './allowed-hosts.ts';
import { defaultQuota } from './default-quota.ts';
import { oidcSettings } from './oidc.ts';
import { profile } from './profile.ts';

const runLimit = size.pipe(z.number().min(MIB, 'write at least 1M.'));
const CAP_RULE = 'write a whole number above 0, such as 1000000, or leave the setting out for no limit.';
const cap = z.preprocess(
  (value) => (typeof value === 'string' ? Number(value) : value),
  z.int(CAP_RULE).positive(CAP_RULE),
);
const httpUrl = z.url({ protocol: /^https?$/, error: 'write a URL that starts with http:// or https://.' });

const judge = z.strictObject({
  url: httpUrl,
  model: z.string().min(1),
  api_key: z.string().optional(),
  concurrency: z.int().positive().default(32),
  attempts: z.int().positive().max(10).default(3),
  timeout: duration.default(60),
  max_tokens: z.int().positive().default(2048),
  structured_output: flag.default(false),
  parameters: z.record(z.string(), z.unknown()).default({}),
});

const runtime = z
  .strictObject({ python: absolutePath.optional(), image: z.string().min(1).optional() })
  .refine(({ python, image }) => python || image, 'give "python", the path of a Python environment, or "image".');

/** Each can also be set by the server's environment, as `TUNEPLANE_` and its name in capitals, which wins. */
export const scalarSettings = z.strictObject({
  host: z.string().default('127.0.0.1'),
  port: z.coerce.number().int().min(0).max(65_535).default(0),
  public_url: httpUrl.transform((url) => url.replace(/\/+$/, '')).optional(),
  database_url: z
    .string()
    .regex(/^postgres(ql)?:\/\//, 'write it like postgres://user:password@host/database.')
    .optional(),
  shared_dir: absolutePath.optional(),
  log_level: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  shutdown_grace: duration.default(20),
  retention: timeLimit.optional(),
  audit_retention: timeLimit.optional(),
  storage_root: absolutePath.optional(),
  admin_user: name.optional(),
  default_profile: name.default('cpu'),
  allow_unconfined: flag.default(false),
  bwrap: z.string().default('bwrap'),
  job_uid: z.coerce.number().int().positive().default(65_534),
  job_gid: z.coerce.number().int().positive().default(65_534),
  ingest: flag.default(true),
  log_limit: runLimit.default(DEFAULT_RUN_LIMITS.log_bytes),
  metric_limit: runLimit.default(DEFAULT_RUN_LIMITS.metric_bytes),
  sample_limit: runLimit.default(DEFAULT_RUN_LIMITS.sample_bytes),
  episode_backlog_limit: runLimit.default(DEFAULT_RUN_LIMITS.backlog_bytes),
  episode_limit: cap.optional(),
  judge_token_limit: cap.optional(),
  stop_grace: duration.default(30),
  monitor_interval: duration.default(10),
  watchdog: z.enum(['stop', 'warn', 'off']).default('stop'),
  watchdog_grace: duration.default(120),
  hf_token: variableValue.optional(),
  fault_action: z.enum(['stop', 'warn', 'off']).default('stop'),
  fault_rate: z.coerce.number().positive().max(1).default(0.25),
  fault_window: z.coerce.number().int().positive().max(100_000).default(40),
  fault_grace: duration.default(60),
  judge_api_key: z.string().optional(),
  oidc_client_secret: z.string().optional(),
  sandbox_image: z
    .string()
    .refine(
      (text) => text.startsWith('/') || imageName.safeParse(text).success,
      'write "host", an OCI image, or the absolute path of a folder or a tar.',
    )
    .optional(),
  sandbox_fusion_url: httpUrl.optional(),
  sandbox_concurrency: z.coerce.number().int().positive().max(4096).default(availableParallelism()),
  workspace_network: flag.default(false),
  secrets_by: z.enum(['value', 'file']).default('value'),
});

export const settingsSchema = scalarSettings.extend({
  executors: executorSettings.prefault({}),
  profiles: z.record(name, profile).nullish(),
  extra_env: z.record(variableName, scalarText.pipe(variableValue)).nullish(),
  default_quota: defaultQuota.default({}),
  allowed_hosts: z
    .array(z.string().refine(parseHostRule, 'write host, host:port or *.host, with no scheme or path.'))
    .default([]),
  allowed_images: z.array(z.string().min(1)).default([]),
  workspaces: workspaceSettings,
  judge: judge.optional(),
  oidc: oidcSettings.optional(),
  runtimes: z.record(z.string(), runtime).default({}),
});

export const CPU_PROFILE = profile.parse({});

export type JudgeSettings = z.output<typeof judge>;
export type Profile = z.output<typeof profile>;

export interface Settings extends z.output<typeof settingsSchema> {
  profiles: Record<string, Profile>;
  extra_env: Record<string, string>;
}
