//! What the API server stores, and k8s-openapi cannot read.

use super::Cluster;

/// A day after the last that jiff can hold.
pub const PAST_JIFF: &str = "9999-12-31T00:00:00Z";

impl Cluster {
    /// Gives an object, "KIND/NAME [FLAG...]", `managedFields` with a far date and 200 levels, as
    /// anyone can who may edit it. From then on, only kubectl can read it.
    pub async fn give_odd_managed_fields(&self, object: &str) {
        let kubectl = async |args: &[&str]| {
            self.kubectl(&args.iter().copied().chain(object.split(' ')).collect::<Vec<_>>()).await
        };
        let version = kubectl(&["get", "-o=jsonpath={.apiVersion}"]).await;
        let deep = r#"{"f:deep":"#.repeat(200) + "{}" + &"}".repeat(200);
        let patch = format!(
            r#"{{"metadata": {{"managedFields": [{{"manager": "odd", "operation": "Update",
                "apiVersion": "{version}", "time": "{PAST_JIFF}",
                "fieldsType": "FieldsV1", "fieldsV1": {deep}}}]}}}}"#
        );
        kubectl(&["patch", "--type=merge", "-p", &patch]).await;
        let stored = kubectl(&["get", "--show-managed-fields", "-o=json"]).await;
        assert!(stored.contains(PAST_JIFF) && stored.matches("f:deep").count() == 200, "{object}");
    }
}
