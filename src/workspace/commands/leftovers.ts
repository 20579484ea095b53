// What a command leaves running is killed with it. These find out what that is, so that the run can be told.
import { spawnSync } from 'node:child_process'
import { oneLine } from '../../protocol/text'
import { platform } from '../../system/platform'

const MARK = 'offshoot-left;'
const MARKS = new RegExp(`\x1b]${MARK}([^\x07]+)\x07`, 'g')

/** All that began after this shell is the command's. Nothing is forked unless something is found. */
const LIST = `"$@"; code=$?
for p in /proc/[0-9]*; do
  [ "\${p#/proc/}" -gt $$ ] && printf '\\033]${MARK}%s\\007' "$(tr -c '[:print:]' ' ' <$p/cmdline | cut -c-100)"
done 2>/dev/null
exit $code`

/** Bubblewrap's processes vanish with it, so they have to be listed from inside, in marks that no terminal shows. */
export function namingLeftovers(argv: string[]): string[] {
  return platform.sandbox === 'bubblewrap' ? ['/bin/sh', '-c', LIST, 'sh', ...argv] : argv
}

export function markedLeftovers(rawOutput: string): string[] {
  return [...rawOutput.matchAll(MARKS)].flatMap(([, line = '']) => line.trim() || [])
}

/** The command lines of these processes, without those that hold `ours`. */
export function commandLines(pids: number[], ours: string): string[] {
  const { stdout } = spawnSync('/bin/ps', ['-ww', '-o', 'args=', '-p', pids.join()], { encoding: 'utf8' })
  const lines = (stdout ?? '').split('\n').filter((line) => line && !line.includes(ours) && !line.includes('<defunct>'))
  return lines.map((line) => oneLine(line, 100))
}
