import type { Artifact } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { EnvironmentFolder } from '../../environments/package/read-folder.ts';
import { digestOfFiles } from '../../files/digest.ts';
import { api } from '../connection/connection.ts';

/** The versions that have exactly this folder's files, among those of the user and their groups. It throws if there is none. */
export async function publishedCopiesOf(dir: string, folder: EnvironmentFolder): Promise<Artifact[]> {
  const client = await api();
  const digest = await digestOfFiles(
    folder.dir,
    folder.files.map(({ path }) => path),
  );
  const same = (await client.artifacts('environment')).filter((one) => one.digest === digest);
  const described = await Promise.all(same.map(({ ref }) => client.artifact('environment', ref)));
  const own = described.filter(({ shared_with }) => shared_with !== undefined);
  if (own.length > 0) return own;
  throw new TrainplaneError(
    'not_found',
    `You own no version of ${folder.manifest.name} with exactly these files, so the results cannot be saved. ` +
      `Run "tp env push ${dir}" first, with a new version if the files have changed since the last push. Or leave out --save.`,
  );
}
