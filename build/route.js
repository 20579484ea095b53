export const COMMANDS =
  'run resume list show search usage agents commands adopt doctor login logout changes undo redo apply discard commit push pr export import serve pair devices revoke acp help'.split(
    ' ',
  )

/** `offshoot` and `offshoot DIR` open the window; a command or an option goes to the CLI. */
export function wantsWindow([first]) {
  return first === undefined || !(first.startsWith('-') || COMMANDS.includes(first))
}
