import { useState } from 'react'
import { EXPORT_FORMATS, type ExportFormat } from '../../protocol/api/archive'
import { exportFileName, FORMAT_NAMES } from '../../protocol/desktop'
import type { RunKey } from '../../protocol/ids'
import { download } from '../client/browser'
import { desktop, engine, inBrowser } from '../client/engine'
import { closeOverlay } from '../state/layout'
import { summaryOf, useOverview } from '../state/overview'
import { Dialog, FormActions } from '../ui/dialog'
import { useAction } from '../ui/forms'
import { showSaved } from '../ui/toast'

const HINTS: Record<ExportFormat, string> = {
  html: 'One page that opens in any browser, with nothing to load.',
  md: 'Plain text for an issue, a pull request or your notes.',
  json: 'Everything, for scripts or to import into Offshoot.',
}

export function ExportDialog({ run }: { run: RunKey }) {
  const title = useOverview(({ data }) => summaryOf(data, run)?.label) ?? 'Conversation'
  const [format, setFormat] = useState<ExportFormat>('html')
  const save = useAction(async () => {
    if (inBrowser) {
      download(exportFileName(title, format), (await engine.call('exportRun', { run, format })) ?? '')
      return closeOverlay()
    }
    const file = await desktop.pickExportFile(title, format)
    if (!file) return
    await engine.call('exportRun', { run, format, file })
    closeOverlay()
    showSaved(file)
  })
  return (
    <Dialog
      title={`Export “${title}”`}
      description="With all its subagents, and what they read. Provider keys are left out."
      onClose={closeOverlay}
    >
      <form onSubmit={save.run} className="flex flex-col gap-3">
        <fieldset aria-label="Format" className="card divide-y overflow-hidden">
          {EXPORT_FORMATS.map((value) => (
            <label key={value} className="flex items-center gap-3 px-3 py-2 hover:bg-hover">
              <input type="radio" name="format" checked={value === format} onChange={() => setFormat(value)} />
              <span>
                {FORMAT_NAMES[value]}
                <span className="block text-muted text-sm">{HINTS[value]}</span>
              </span>
            </label>
          ))}
        </fieldset>
        <FormActions verb="Export…" action={save} onCancel={closeOverlay} />
      </form>
    </Dialog>
  )
}
