import { gzipSync } from 'node:zlib';
import { Header, type HeaderData, Pax } from 'tar';
import { ANY_RATIO_UP_TO_BYTES, MIB } from '../../src/contract/limits.ts';

type Entry = HeaderData & { content?: Buffer };

/** A tar of exactly these entries, which no packer would agree to write. */
export function tarOf(entries: Entry[]): Buffer {
  const blocks = entries.flatMap(({ content = Buffer.alloc(0), ...data }) => {
    const header = new Header({ type: 'File', mode: 0o644, size: content.length, ...data });
    const pax = header.encode() ? [new Pax({ path: data.path, linkpath: data.linkpath }).encode()] : [];
    return [...pax, header.block as Buffer, content, Buffer.alloc(-content.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

/** Gzip members can follow one another, so this costs next to nothing however many it makes. */
export function gzippedRun(filler: string, mebibytes: number): Buffer {
  return Buffer.concat(Array(mebibytes).fill(gzipSync(Buffer.alloc(MIB, filler))));
}

const GOOD: Entry = { path: 'good', content: Buffer.from('x') };
const PAST_ANY_RATIO = ANY_RATIO_UP_TO_BYTES / MIB + 1;

const afterGood = (...entries: Entry[]) => gzipSync(tarOf([GOOD, ...entries]));
const notPlain = (entry: (outside: string) => Entry) => ({
  make: (outside: string) => afterGood(entry(outside)),
  message: 'not a plain file',
});

/** `make` takes the absolute path of a file that must stay as it is, beside the folder that is unpacked into. */
export const BAD_ARCHIVES = {
  'a path that climbs out': notPlain(() => ({ ...GOOD, path: 'a/../../outside' })),
  'an absolute path': notPlain((path) => ({ ...GOOD, path })),
  'a symbolic link': notPlain((linkpath) => ({ path: 'link', type: 'SymbolicLink', linkpath })),
  'a hard link': notPlain((linkpath) => ({ path: 'link', type: 'Link', linkpath })),
  'a device': notPlain(() => ({ path: 'null', type: 'CharacterDevice', devmaj: 1, devmin: 3 })),
  'a pipe': notPlain(() => ({ path: 'pipe', type: 'FIFO' })),
  'a sparse file': notPlain(() => ({ path: 'holes', type: 'SparseFile' })),
  'a file inside a file': { make: () => afterGood({ path: 'good/a' }), message: 'clashes with another entry' },
  'a very long path': { make: () => afterGood({ path: `${'a/'.repeat(600)}a` }), message: 'over 1,024 characters' },
  'an extreme ratio': {
    make: () => {
      const header = tarOf([{ path: 'zeros', size: PAST_ANY_RATIO * MIB }]).subarray(0, 512);
      return Buffer.concat([gzipSync(header), gzippedRun('\0', PAST_ANY_RATIO + 1)]);
    },
    message: /over 500 times its size|unpacks to more than/,
  },
  'endless padding after its end': {
    make: () => Buffer.concat([afterGood(), gzippedRun('\0', PAST_ANY_RATIO)]),
    message: 'over 500 times its size',
  },
  'a second layer of gzip': { make: () => gzipSync(afterGood()), message: 'gzipped twice' },
  'its end cut off': { make: () => afterGood().subarray(0, -6), message: 'cannot be unpacked' },
  'a file cut short': { make: () => tarOf([{ path: 'a', size: 9000 }]), message: 'cannot be unpacked' },
  'no tar in it': { make: () => Buffer.alloc(2000, 'x'), message: 'cannot be unpacked' },
};
