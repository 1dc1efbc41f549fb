# A pair of ResourceManagers with Hadoop's simple authentication. Clients that send no token, such
# as REEF's, can use /proxy/APP_ID/Reef/v1/Driver/ on the operator's Service.
apiVersion: laycan.dev/v1alpha1
kind: YarnCluster
metadata:
  name: legacy
spec:
  resourceManagers:
    - http://rm1.example.com:8088
    - http://rm2.example.com:8088
  authentication:
    userName: laycan
  access: Anonymous
  proxy:
    # The default would also show every Spark driver's environment to callers with no token.
    allowedPaths: [/Reef/v1/Driver]
