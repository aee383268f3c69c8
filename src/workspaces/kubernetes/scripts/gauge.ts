// The kubelet's answer to a full disk is to evict the pod, files and all. The gauge is there to notice first.
import { KIB, MIB } from '../../../contract/limits.ts';
import { findAllBut, MOUNTED_FOLDERS } from './layout.ts';
import { GAUGE_FULL } from './warden.ts';

/** An empty file takes no blocks, but a disk has only so many files. */
const BYTES_PER_FILE = 16 * KIB;
const ROOM_TO_CLEAN_UP_BYTES = 16 * MIB;

/**
 * Its arguments are `watch` or `trim`, the limit, the time from which files count, and how much may be unmeasured.
 * Walking the image is slow, so `watch` does that only when the node's disk has lost enough room to matter. `trim` takes
 * back what a full disk would have refused: the end of the largest files, and the newest of too many.
 */
export const GAUGE = `
limit=$2 since=$3 unmeasured=$4 format='%z %b %i %n'

written() {
  {
    ${findAllBut(MOUNTED_FOLDERS)} -exec stat -c "$format" {} +
    find -L /dev/termination-log /proc/[0-9]*/fd/* -maxdepth 0 -type f \\( -links 0 -o -path '/dev/*' \\) -exec stat -L -c "$format" {} +
  } | awk -v since="$since" '$1 " " $2 " " $3 > since && !seen[$5]++'
}

total() {
  awk '{ bytes += $4 * 512 } END { files = NR * ${BYTES_PER_FILE}; printf "%.0f", (bytes > files ? bytes : files) }'
}

if [ $1 = trim ]; then
  room=$((limit / 4 < ${ROOM_TO_CLEAN_UP_BYTES} ? limit / 4 : ${ROOM_TO_CLEAN_UP_BYTES}))
  excess=$(($(written | awk '{ bytes += $4 * 512 } END { printf "%.0f", bytes }') - limit + room))
  written | sort -k4,4nr | while [ $excess -gt 0 ] && read -r day time zone blocks inode path; do
    [ -f "$path" ] && [ ! -L "$path" ] || continue
    bytes=$((blocks * 512))
    truncate -s $((bytes > excess ? bytes - excess : 0)) "$path" && excess=$((excess - bytes))
  done
  surplus=$(($(written | wc -l) - (limit - room) / ${BYTES_PER_FILE}))
  [ $surplus -le 0 ] || written | sort -r | head -n $surplus | cut -d ' ' -f 6- | tr '\\n' '\\0' |
    xargs -0 sh -c 'rm -f "$@"; rmdir "$@"' sh
  exit
fi

used=0 last_bytes=0 last_files=0
while :; do
  set -- $(stat -f -c '%f %S %d' /) 0 0 0
  bytes=$(($1 * $2)) files=$(($3 * ${BYTES_PER_FILE}))
  lost=$((last_bytes - bytes > last_files - files ? last_bytes - bytes : last_files - files))
  unmeasured=$((unmeasured + (lost > 0 ? lost : 0))) last_bytes=$bytes last_files=$files
  if [ $((used + unmeasured)) -ge $limit ]; then
    used=$(written | total) unmeasured=0
    [ "$used" -le $limit ] || exit ${GAUGE_FULL}
  fi
  read -t 0.2 unused <&5
done
`;
