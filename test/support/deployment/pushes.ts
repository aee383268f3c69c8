import { packFiles } from '../../../src/archives/archive.ts';
import type { ArtifactKind } from '../../../src/contract/api/registry.ts';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { digestOfFiles } from '../../../src/files/digest.ts';
import type { Files } from '../files.ts';
import type { Deployment } from './deployment.ts';
import { submissionOf } from './submission.ts';

/** One user's pushes and submissions through the API, which is several times quicker than starting `tp`. */
export function pusherFor(site: Deployment, user?: string) {
  const packed = async (files: Files) => {
    const [dir, paths] = [site.folder(files), Object.keys(files)];
    return { digest: await digestOfFiles(dir, paths), archive: packFiles(dir, paths) };
  };
  const start = async (command: string, inputs: Partial<SubmissionInput> = {}) => {
    const submission = await submissionOf(site, site.experiment(command), user);
    return (await site.api(user).submit({ ...submission, ...inputs })).run_id;
  };
  return {
    /** A dataset is named as `name@version`, and the other kinds by their manifest. */
    async push(kind: ArtifactKind, files: Files, ref?: string) {
      const [name, version] = ref?.split('@') ?? [];
      const { digest, archive } = await packed(files);
      return site.api(user).push(kind, { digest, name, version }, archive);
    },
    async pushVolume(name: string, files: Files, replace = false) {
      const { digest, archive } = await packed(files);
      return site.api(user).pushVolume(name, { digest, replace }, archive);
    },
    start,
    run: async (command: string, inputs?: Partial<SubmissionInput>) => site.ended(await start(command, inputs)),
  };
}

/** The error of a call that must be refused. */
export function refusal(call: Promise<unknown>): Promise<{ code: string; message: string }> {
  return call.then(
    () => Promise.reject(new Error('The call was not refused.')),
    (error) => error,
  );
}
