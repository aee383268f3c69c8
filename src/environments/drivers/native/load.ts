import type { LoadedDriver } from '../../driver.ts';
import type { Listeners, Site } from '../../site.ts';
import { verifierKindOf } from '../../verifiers/catalog/lookup.ts';
import { Plugins } from '../../workers/plugins.ts';
import { NativeEpisode } from './episode.ts';
import { verifierOf } from './traits.ts';

export async function load(site: Site, listeners: Listeners): Promise<LoadedDriver> {
  const { serving } = site;
  const declaration = verifierOf(serving);
  const kind = verifierKindOf(declaration);
  const entries = [serving.tools ?? [], kind.traitsOf(declaration, serving.version).plugin ?? []].flat();
  const plugins = new Plugins(site, listeners, entries);

  const starting = [
    serving.tools === undefined ? undefined : plugins.load('tool', serving.tools),
    kind.start(declaration, { site, listeners, plugins }),
  ] as const;
  // Both are waited for even if one fails, so that the other leaves no process behind.
  const [, started] = await Promise.allSettled(starting);
  const close = async () => {
    await Promise.all([plugins.close(), started.status === 'fulfilled' && started.value.close?.()]);
  };
  const [tools, { verify }] = await Promise.all(starting).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    tools: tools?.tools ?? [],
    toolProblems: tools?.problems,
    isDialogue: tools?.dialogue ?? false,
    opensAsListed: true,
    capacity: tools && serving.max_workers,
    open: (task) => new NativeEpisode(task, tools, verify),
    scoreStored: verify,
    close,
  };
}
