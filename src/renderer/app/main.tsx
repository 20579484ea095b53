import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { listenForShortcuts } from '../state/actions'
import { followOverview } from '../state/overview'
import { App } from './app'
import { followIntents } from './intents'

const root = document.getElementById('root')
if (!root) throw new Error('The page has no root element.')

followOverview()
listenForShortcuts()
// The first frame already shows the folder that the app was started on.
await followIntents()

createRoot(root).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
