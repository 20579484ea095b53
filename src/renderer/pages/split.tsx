import { type ReactNode, useState } from 'react'
import { Group, Panel, Separator, usePanelRef } from 'react-resizable-panels'
import { useIsPhone, useLayout } from '../state/layout'

interface SplitProps {
  /** The panel at the edge, which keeps its width when the window is resized. Without it `children` fill all. */
  panel: ReactNode
  edge: 'left' | 'right'
  /** Where its width is remembered. */
  width: 'sidebarWidth' | 'childWidth' | 'reviewWidth'
  minWidth: number
  /** The least that is left for `children`. */
  minRest: number
  label: string
  children: ReactNode
}

/** Two panels side by side. On a phone, the one at the edge covers the other, which keeps its place meanwhile. */
export function Split(props: SplitProps) {
  if (!useIsPhone()) return <SideBySide {...props} />
  return (
    <div className="relative flex min-h-0 min-w-0 flex-1">
      <div className={`flex min-w-0 flex-1 flex-col ${props.panel ? 'invisible' : ''}`}>{props.children}</div>
      {props.panel && <div className="absolute inset-0 flex flex-col">{props.panel}</div>}
    </div>
  )
}

/** With a divider that the mouse or the arrow keys move. */
function SideBySide({ panel, edge, width, minWidth, minRest, label, children }: SplitProps) {
  const handle = usePanelRef()
  const edgePanel = panel && (
    <EdgePanel key={width} handle={handle} width={width} minWidth={minWidth}>
      {panel}
    </EdgePanel>
  )
  const divider = panel && (
    <Separator
      aria-label={label}
      className="w-px bg-line outline-offset-0 data-[separator=active]:bg-busy data-[separator=hover]:bg-line-strong"
    />
  )
  return (
    <Group
      className="min-w-0 flex-1"
      onLayoutChanged={(_layout, { isUserInteraction }) => {
        // The panel can be measured only once the new layout is drawn.
        if (isUserInteraction) requestAnimationFrame(remember)
      }}
    >
      {edge === 'left' && edgePanel}
      {edge === 'left' && divider}
      <Panel id={`beside-${width}`} minSize={minRest} className="flex flex-col">
        {children}
      </Panel>
      {edge === 'right' && divider}
      {edge === 'right' && edgePanel}
    </Group>
  )

  function remember() {
    if (handle.current) useLayout.setState({ [width]: handle.current.getSize().inPixels })
  }
}

type EdgePanelProps = Pick<SplitProps, 'width' | 'minWidth' | 'children'> & { handle: ReturnType<typeof usePanelRef> }

function EdgePanel({ handle, width, minWidth, children }: EdgePanelProps) {
  const [openingWidth] = useState(() => useLayout.getState()[width])
  return (
    <Panel
      id={width}
      panelRef={handle}
      defaultSize={openingWidth}
      minSize={minWidth}
      groupResizeBehavior="preserve-pixel-size"
      className="flex flex-col"
    >
      {children}
    </Panel>
  )
}
