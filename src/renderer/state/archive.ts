import type { RunKey } from '../../protocol/ids'
import { desktop, engine } from '../client/client'
import { useLayout } from './layout'
import { navigate, useNavigation } from './navigation'

/** Asks for a format and a file, then exports. */
export function exportConversation(run: RunKey): void {
  useLayout.setState({ overlay: { export: run } })
}

/** Asks for a JSON export, and opens it as a new conversation. */
export async function importConversation(): Promise<void> {
  const file = await desktop.pickImportFile()
  if (!file) return
  const project = useNavigation.getState().project ?? undefined
  navigate.toConversation(await engine.call('importRun', { file, project }))
}
