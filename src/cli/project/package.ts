import { posix } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PACKAGE_BYTES } from '../../contract/limits.ts';
import { MANIFEST_FILE } from '../../contract/manifest.ts';
import { type ListedFile, listFiles, totalBytes } from '../../files/list-files.ts';
import { formatBytes } from '../../text/sizes.ts';
import { environmentFinder } from './environment-files.ts';
import type { Experiment } from './experiment.ts';
import { askGit, type GitView } from './git.ts';

const CREDENTIAL_NAMES = [
  /^\.env(\.(?!example$|sample$|template$).+)?$/,
  /^id_(rsa|dsa|ecdsa|ed25519)$/,
  /\.(pem|key|p12|pfx|keytab)$/,
  /^\.(netrc|pypirc|pgpass|git-credentials)$/,
  /^\.?(credentials|secrets?|(hf[_-])?token|api[_-]?keys?|kubeconfig)(\.(json|ya?ml|toml|env|txt))?$/,
  /^service[_-]account.*\.json$/,
];

export interface JobPackage {
  files: ListedFile[];
  provenance: GitView['provenance'];
  warnings: string[];
}

/** The experiment, `common/` and `configs/`, less what git ignores. Nothing else of a project is ever sent. */
export async function listPackage({ project, name }: Experiment): Promise<JobPackage> {
  const { root } = project;
  const folders = [`experiments/${name}`, 'common', 'configs'];
  const git = await askGit(project, folders);
  const belongsToAnEnvironment = environmentFinder(root, folders);
  const warnings: string[] = [];
  const skip = (path: string, isFolder: boolean): boolean => {
    if (git.isIgnored(path, isFolder)) return true;
    if (!belongsToAnEnvironment(path, isFolder)) return false;
    warnings.push(`${path} belongs to an environment, which may hold answers, so it is left out of the job.`);
    return true;
  };
  const files = await listFiles({ root, folders, skip });
  if (!files.some(({ path }) => path === `${folders[0]}/config.yaml`)) {
    throw new TrainplaneError(
      'invalid_input',
      `${folders[0]} is ignored by git or holds an ${MANIFEST_FILE}, so none of it would be sent. Change that.`,
    );
  }
  refuseCredentials(files);
  refuseOversize(files);
  return { files, provenance: git.provenance, warnings };
}

export function refuseCredentials(files: ListedFile[]): void {
  const suspects = files.filter(({ path }) =>
    CREDENTIAL_NAMES.some((pattern) => pattern.test(posix.basename(path).toLowerCase())),
  );
  if (suspects.length === 0) return;
  throw new TrainplaneError(
    'invalid_input',
    `By their names these files hold credentials, which must not be uploaded: ${suspects.map(({ path }) => path).join(', ')}. ` +
      'Move them or add them to .gitignore, and pass secrets with "tp secret set" and --secret.',
  );
}

function refuseOversize(files: ListedFile[]): void {
  if (totalBytes(files) <= MAX_PACKAGE_BYTES) return;
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, 3);
  throw new TrainplaneError(
    'too_large',
    `The job package is ${formatBytes(totalBytes(files))}, over the limit of ${formatBytes(MAX_PACKAGE_BYTES)}. Its largest files are ` +
      `${largest.map(({ path, size }) => `${path} (${formatBytes(size)})`).join(', ')}. ` +
      'Add them to .gitignore, and send data with "tp dataset push".',
  );
}
