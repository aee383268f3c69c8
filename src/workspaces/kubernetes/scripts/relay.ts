// The relay is a second container, out of the policy's reach. Every exec goes there, since an exec into the task's
// container fails once the policy has removed /dev/null or spoiled /etc/passwd.
import { PREAMBLE, PRIVATE, SHARED } from './layout.ts';

/** How long a pod outlives an owner that has gone silent. */
export const LEASE_S = 120;
/** The relay's exit code when the warden went first. With any other, the pod did not end from inside. */
export const WARDEN_GONE = 71;
/** A task's exec exits with the code of what ended it. */
export const CAUSE_CODES = { exit: 80, memory: 81, disk: 82, processes: 83 } as const;

/** Its argument is how long the owner may take to connect. */
export const RELAY = `
${PREAMBLE}
exec 3<>${PRIVATE}/lease
{ cat ${SHARED}/alive >/dev/null; echo gone >&3; } &
patience=$1
while read -t $patience word <&3 && [ $word != over ]; do
  [ $word != gone ] || exit ${WARDEN_GONE}
  patience=${LEASE_S}
done
touch ${SHARED}/over
`;

/**
 * The owner holds this open. Its input ends when the owner dies, and the pod then ends at once. It starts no process,
 * since the policy may have used up the pod's.
 */
export const LEASE = `
${PREAMBLE}
exec 3<>${PRIVATE}/lease
while read word number; do
  [ $word != stop ] || : >${SHARED}/tasks/$number.stop
  echo renew >&3
  echo
done
echo over >&3
`;

/**
 * Hands a script to the warden, and carries its streams. The arguments are the task's number, its kind, the script,
 * and the filter of its output. This holds the pipes open itself, so that a task which never opens them still ends.
 * Any process of the task's container can open them too, and so can answer in the task's place.
 */
export const TASK = `
${PREAMBLE}
set -e
mkdir ${SHARED}/tasks/$1
cd ${SHARED}/tasks/$1
mkfifo in out err end
printf %s "$3" >script
exec 3<&0 4<>end 5<>out 6<out 7<>err 8<err
cat <&3 >in 2>/dev/null 5>&- 7>&- &
feeder=$!
{ set +e; sh -c "$4"; status=$?; cat >/dev/null; exit $status; } <&6 5>&- 7>&- &
filter=$!
cat <&8 >&2 5>&- 7>&- &
errors=$!
touch $2 ready
read -n 16 cause <&4
exec 5>&- 7>&-
kill $feeder 2>/dev/null || :
wait $errors
wait $filter
case $cause in
${Object.entries(CAUSE_CODES)
  .map(([cause, code]) => `  ${cause}) exit ${code} ;;`)
  .join('\n')}
esac
exit ${CAUSE_CODES.exit}
`;
