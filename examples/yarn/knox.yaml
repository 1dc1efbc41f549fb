# A cluster behind Apache Knox. First:
#
#   kubectl -n laycan-system create secret generic knox --from-file=username --from-file=password
apiVersion: laycan.dev/v1alpha1
kind: YarnCluster
metadata:
  name: gateway
spec:
  resourceManagers:
    - https://knox.example.com:8443/gateway/default/resourcemanager
  restPrefix: /v1/cluster
  authentication:
    basic:
      secretName: knox
  proxy:
    allowedPaths: [/ws/v1/mapreduce/**]
