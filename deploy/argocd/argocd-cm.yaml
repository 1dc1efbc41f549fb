# Teaches Argo CD to read laycan's conditions:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
data:
  resource.customizations.health.laycan.dev_Reservation: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    local ready = conditions.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for laycan to decide" }
    end
    if conditions.AtRisk ~= nil and conditions.AtRisk.status == "True" then
      return { status = "Degraded", message = conditions.AtRisk.message }
    end
    if ready.status == "True" then
      return { status = "Healthy", message = ready.message }
    end
    -- A waiter is not broken, and may wait for days.
    if status.phase == "Waitlisted" then
      return { status = "Suspended", message = ready.message }
    end
    return { status = "Degraded", message = ready.message }
  resource.customizations.health.laycan.dev_Queue: *health
  resource.customizations.health.laycan.dev_YarnCluster: *health
