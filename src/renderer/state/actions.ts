import { COMMANDS, type Command } from '../../protocol/desktop'
import type { RunKey } from '../../protocol/ids'
import { desktop, engine } from '../client/engine'
import { showFailure } from '../ui/toast'
import { closeOverlay, toggleSidebar, useLayout } from './layout'
import { navigate, useNavigation } from './navigation'
import { groupByProject, useOverview } from './overview'

/** Asks for a format and a file, then exports. */
export function exportConversation(run: RunKey): void {
  useLayout.setState({ overlay: { export: run } })
}

/** Asks for a JSON export, and opens it as a new conversation. */
async function importConversation(): Promise<void> {
  const file = await desktop.pickImportFile()
  if (!file) return
  const project = useNavigation.getState().project ?? undefined
  navigate.toConversation(await engine.call('importRun', { file, project }))
}

export const COMMAND_NAMES = Object.keys(COMMANDS) as Command[]

export function startIn(project: string): void {
  navigate.chooseProject(project)
  navigate.toPage('new')
}

/** Asks for a folder and makes it the project. Null if the person cancels. */
export async function openFolder(): Promise<string | null> {
  const folder = await desktop.pickFolder()
  if (folder) startIn(folder)
  return folder
}

/** Moves through the conversations in the order of the left panel. */
function stepConversation(step: 1 | -1): void {
  const listed = useOverview.getState().data?.conversations.filter(({ archived }) => !archived) ?? []
  const keys = groupByProject(listed).flatMap(({ rows }) => rows.map(({ conversation }) => conversation.key))
  const { page, conversation } = useNavigation.getState()
  const index = page === 'conversation' && conversation ? keys.indexOf(conversation) : -1
  const next = keys.at(index < 0 ? 0 : (index + step) % keys.length)
  if (next) navigate.toConversation(next)
}

const ACTIONS: Record<Command, () => void> = {
  'new-conversation'() {
    navigate.toPage('new')
    // The message box takes the focus when it appears, but it may be there already.
    document.querySelector<HTMLElement>('main textarea')?.focus()
  },
  'open-folder': () => void openFolder().catch(showFailure),
  export() {
    const { page, conversation } = useNavigation.getState()
    if (page === 'conversation' && conversation) exportConversation(conversation)
    else showFailure('Open the conversation that you want to export.')
  },
  import: () => void importConversation().catch(showFailure),
  search: () => useLayout.setState({ overlay: 'search' }),
  'needs-you': () => navigate.toPage('needs-you'),
  'previous-conversation': () => stepConversation(-1),
  'next-conversation': () => stepConversation(1),
  agents: () => navigate.toPage('agents'),
  usage: () => navigate.toPage('usage'),
  settings: () => navigate.toPage('settings'),
  'toggle-sidebar': toggleSidebar,
  shortcuts: () => useLayout.setState({ overlay: 'shortcuts' }),
}

export function runCommand(command: Command): void {
  closeOverlay()
  ACTIONS[command]()
}

export const MODIFIER = desktop.isMac ? '⌘' : 'Ctrl'

/** Empty if it has none. */
export function shortcutOf(command: Command): string {
  const { key } = COMMANDS[command]
  return key ? `${MODIFIER} ${key}` : ''
}

export function listenForShortcuts(): void {
  window.addEventListener('keydown', (event) => {
    if (event.defaultPrevented || event.altKey || !(desktop.isMac ? event.metaKey : event.ctrlKey)) return
    // On a layout without Latin letters, the key's place stands in for its letter.
    const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace('Key', '')
    // Some layouts need Shift for a slash, but with a letter it makes another shortcut.
    if (event.shiftKey && /[a-z]/i.test(key)) return
    const command = COMMAND_NAMES.find((name) => COMMANDS[name].key?.toLowerCase() === key.toLowerCase())
    if (!command) return
    event.preventDefault()
    runCommand(command)
  })
}
