import { SearchX } from 'lucide-react'
import { useState } from 'react'
import type { RunView } from '../../../../protocol/api/run-view'
import type { RunKey } from '../../../../protocol/ids'
import { AttemptsCard } from '../../../features/attempts/attempts-card'
import { RunChanges } from '../../../features/changes/changes'
import { useChangeCount } from '../../../features/changes/use-changes'
import { ChildComposer } from '../../../features/composer/child-composer'
import { Badges } from '../../../features/runs/badges'
import { leavePanel } from '../../../features/runs/run-link'
import { statsText } from '../../../features/runs/status'
import { Transcript } from '../../../features/transcript/transcript'
import { WorkflowCard } from '../../../features/workflow/workflow-card'
import { navigate, useNavigation } from '../../../state/navigation'
import { TreeProvider, useRun, useTree } from '../../../state/tree'
import { Button } from '../../../ui/button'
import { useEscapeToClose } from '../../../ui/escape'
import { EmptyState } from '../../../ui/page'
import { TabBody } from '../../../ui/section'
import { Tabs } from '../../../ui/tabs'
import { AssignmentTab } from './assignment-tab'
import { PanelHeader } from './panel-header'
import { ProcessTab } from './process-tab'
import { ReportTab } from './report-tab'

type Tab = 'conversation' | 'assignment' | 'report' | 'changes' | 'process'

/** A child of the conversation that is showing. */
export function ChildPanel({ run }: { run: RunKey }) {
  const conversation = useNavigation((navigation) => navigation.conversation)
  const closeOnEscape = useEscapeToClose(leavePanel)
  if (!conversation) return null
  return (
    <TreeProvider conversation={conversation}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only hears the keys of the controls inside */}
      <div
        data-child-panel
        onKeyDown={closeOnEscape}
        className="@container flex h-full min-h-0 min-w-0 flex-1 flex-col"
      >
        <Found key={run} child={run} />
      </div>
    </TreeProvider>
  )
}

function Found({ child }: { child: RunKey }) {
  const run = useRun(child)
  const loaded = useTree((tree) => tree.loaded)
  if (run) return run.kind === 'workflow' || run.kind === 'pick' ? <GroupPanel run={run} /> : <Panel run={run} />
  if (!loaded) return null
  return (
    <EmptyState icon={SearchX} title="This subagent is not here">
      <Button onClick={navigate.closeChild}>Close panel</Button>
    </EmptyState>
  )
}

function GroupPanel({ run }: { run: RunView }) {
  return (
    <>
      <PanelHeader run={run} />
      <TabBody>{run.kind === 'pick' ? <AttemptsCard pick={run.key} /> : <WorkflowCard run={run.key} />}</TabBody>
    </>
  )
}

function Panel({ run }: { run: RunView }) {
  const [tab, setTab] = useState<Tab>('conversation')
  const isRevealing = useNavigation(({ reveal }) => reveal?.run === run.key)
  if (isRevealing && tab !== 'conversation') setTab('conversation')
  const changes = useChangeCount(run.key)
  const tabs = [
    { value: 'conversation', label: 'Conversation' },
    { value: 'assignment', label: 'Assignment' },
    { value: 'report', label: 'Report' },
    { value: 'changes', label: <>Changes{changes > 0 && <span aria-hidden> {changes}</span>}</> },
    { value: 'process', label: 'Process' },
  ] as const

  return (
    <>
      <PanelHeader run={run} />
      <Tabs label={`Views of ${run.label}`} tabs={tabs} value={tab} onChange={setTab}>
        {tab === 'conversation' && (
          <>
            <p className="flex flex-wrap items-center gap-x-1.5 gap-y-1 px-4 pt-3 pb-1.5 text-muted text-xs">
              <Badges run={run} />
              {statsText(run)}
            </p>
            <Transcript run={run} />
          </>
        )}
        {tab === 'assignment' && <AssignmentTab run={run} />}
        {tab === 'report' && <ReportTab run={run} />}
        {tab === 'changes' && (
          <TabBody>
            <RunChanges run={run.key} />
          </TabBody>
        )}
        {tab === 'process' && <ProcessTab run={run} />}
      </Tabs>
      <div className="shrink-0 px-4 pb-4">{run.kind !== 'command' && <ChildComposer run={run} />}</div>
    </>
  )
}
