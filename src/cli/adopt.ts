import { oneLine } from '../protocol/text'
import { note, print, printJson, table } from './output'
import { projectAt, withStore } from './session'

/** `offshoot adopt`: what the window's card offers. */
export function adopt(options: { json?: boolean; cwd?: string; all?: boolean; none?: boolean }): Promise<void> {
  const project = projectAt(options.cwd)
  return withStore(async (client) => {
    const { offers } = await client.call('imports', { project, brief: true })
    const ids = offers.map(({ id }) => id)
    if (options.all || options.none) await client.call('adopt', { project, [options.all ? 'adopt' : 'decline']: ids })
    if (options.json) return printJson(offers)
    if (!offers.length) return note('There is nothing to adopt.')
    print(table([['KIND', 'FROM', 'WHAT'], ...offers.map(({ kind, file, text }) => [kind, file, oneLine(text, 400)])]))
    if (options.all) note('These are now in your config.')
    else if (!options.none) note('--all copies these into your config, and --none stops the reminder.')
  })
}
